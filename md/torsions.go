package md

import "slices"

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

// Torsion is one dihedral angle of a protein.
type Torsion struct {
	Kind    TorsionKind
	Residue int
	Atoms   [4]int
}

// chiPath gives the names that can take each place on the path along which the chi angles lie.
var chiPath = [][]string{
	{"N"}, {"CA"}, {"CB"},
	{"CG", "CG1", "SG", "OG", "OG1"},
	{"CD", "CD1", "OD1", "ND1", "SD"},
	{"NE", "CE", "OE1"},
	{"CZ", "NZ"},
	{"NH1"},
}

// Torsions returns all torsions, by kind and then by residue. Backbone angles exist wherever there is
// a peptide bond, whatever the residues' numbers. An angle that lacks an atom is left out.
func (p *Protein) Torsions() []Torsion {
	var all []Torsion
	add := func(kind TorsionKind, residue int, atoms ...int) {
		if !slices.Contains(atoms, -1) {
			all = append(all, Torsion{kind, residue, [4]int(atoms)})
		}
	}
	for r := range p.Residues {
		n, ca, c := p.Find(r, "N"), p.Find(r, "CA"), p.Find(r, "C")
		if r+1 < len(p.Residues) && c >= 0 {
			if nextN, nextCA := p.Find(r+1, "N"), p.Find(r+1, "CA"); slices.Contains(p.Bonded[c], nextN) {
				add(Psi, r, n, ca, c, nextN)
				add(Omega, r, ca, c, nextN, nextCA)
				add(Phi, r+1, c, nextN, nextCA, p.Find(r+1, "C"))
			}
		}
		path := make([]int, len(chiPath))
		for i, names := range chiPath {
			path[i] = p.Find(r, names...)
		}
		for kind := Chi1; kind <= Chi5; kind++ {
			add(kind, r, path[kind-Chi1:][:4]...)
		}
	}
	slices.SortStableFunc(all, func(a, b Torsion) int { return int(a.Kind - b.Kind) })
	return all
}
