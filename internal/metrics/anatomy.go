package metrics

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// anatomy is what the scores need to know of a protein.
type anatomy struct {
	*md.Protein
	ca       []int
	torsions []md.Torsion // phi, psi and chi
	omegas   [][4]int
	angles   [][3]int
	chiral   [][4]int          // each centre, and then three of its neighbours
	near     md.Neighbourhoods // the atoms within two bonds of each
}

func newAnatomy(p *md.Protein) *anatomy {
	a := &anatomy{Protein: p, ca: p.Named("CA"), angles: p.Angles(), near: p.Within(2)}
	for _, torsion := range p.Torsions() {
		if torsion.Kind == md.Omega {
			a.omegas = append(a.omegas, torsion.Atoms)
		} else {
			a.torsions = append(a.torsions, torsion)
		}
	}
	for _, centre := range p.Centres() {
		if hasHand(p, p.Atoms[centre[0]]) {
			a.chiral = append(a.chiral, centre)
		}
	}
	return a
}

// handedBranches are the side-chain atoms that have a hand. Valine and leucine are not chiral, but
// their methyl groups are named by handedness.
var handedBranches = []string{"CB ILE", "CB THR", "CB VAL", "CG LEU"}

func hasHand(p *md.Protein, centre md.Atom) bool {
	residue := md.StandardName(p.Residues[centre.Residue].Name)
	return centre.Name == "CA" || slices.Contains(handedBranches, centre.Name+" "+residue)
}

// Anchors returns the atoms that structures are superposed by: the CA atoms, or nil for all atoms
// if those are too few to fix an orientation.
func Anchors(p *md.Protein) []int {
	if ca := p.Named("CA"); len(ca) >= 3 {
		return ca
	}
	return nil
}

// alphaCarbons returns the CA coordinates of each structure, less those of origin.
func (a *anatomy) alphaCarbons(structures linalg.Matrix, origin []float32) linalg.Matrix {
	alphas := linalg.New(structures.Rows, 3*len(a.ca))
	for f := range structures.Rows {
		copy(alphas.Row(f), geom.Select(structures.Row(f), a.ca))
	}
	alphas.SubRow(geom.Select(origin, a.ca))
	return alphas
}
