package md

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
)

// TorsionKind is a type of dihedral angle.
type TorsionKind int

// The kinds of torsion.
const (
	Phi TorsionKind = iota
	Psi
	Chi1
	Chi2
	Chi3
	Chi4
	Chi5
	Omega
)

func (k TorsionKind) String() string {
	return [...]string{"phi", "psi", "chi1", "chi2", "chi3", "chi4", "chi5", "omega"}[k]
}

func (k TorsionKind) isChi() bool { return k >= Chi1 && k <= Chi5 }

// Torsion is one dihedral angle of a protein.
type Torsion struct {
	Kind    TorsionKind
	Residue int
	Atoms   [4]int
}

// Torsions returns all torsions, by kind and then by residue. Backbone angles exist wherever there
// is a peptide bond, whatever the residues' numbers. An angle that lacks an atom is left out.
func (p *Protein) Torsions() []Torsion {
	var all []Torsion
	for r := range p.Residues {
		for _, torsion := range slices.Concat(p.peptideTorsions(r), p.chiTorsions(r)) {
			if !slices.Contains(torsion.Atoms[:], -1) {
				all = append(all, torsion)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Torsion) int { return int(a.Kind - b.Kind) })
	return all
}

// peptideTorsions returns the three angles around the bond from a residue to the next, if there is
// such a bond. A missing atom is -1.
func (p *Protein) peptideTorsions(r int) []Torsion {
	c, nextN, found := p.chemistry().PeptideAtoms(r)
	if !found || !slices.Contains(p.Bonded[c], nextN) {
		return nil
	}
	n := p.Find(r, "N")
	ca := p.Find(r, "CA")
	nextCA := p.Find(r+1, "CA")
	nextC := p.Find(r+1, "C")
	return []Torsion{
		{Kind: Psi, Residue: r, Atoms: [4]int{n, ca, c, nextN}},
		{Kind: Omega, Residue: r, Atoms: [4]int{ca, c, nextN, nextCA}},
		{Kind: Phi, Residue: r + 1, Atoms: [4]int{c, nextN, nextCA, nextC}},
	}
}

// chiTorsions returns all five chi angles of a residue. A missing atom is -1.
func (p *Protein) chiTorsions(r int) []Torsion {
	path := make([]int, len(chemistry.ChiPath))
	for i, names := range chemistry.ChiPath {
		path[i] = p.Find(r, names...)
	}
	torsions := make([]Torsion, 0, Chi5-Chi1+1)
	for kind := Chi1; kind <= Chi5; kind++ {
		atoms := [4]int(path[kind-Chi1:])
		torsions = append(torsions, Torsion{Kind: kind, Residue: r, Atoms: atoms})
	}
	return torsions
}
