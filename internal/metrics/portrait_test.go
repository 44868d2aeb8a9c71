package metrics

import (
	"cmp"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestRamachandranPairsTheAnglesOfOneResidue(t *testing.T) {
	d := exampleDataset(t)
	structure := linalg.Of(d.Reference, len(d.Reference))
	binOf := func(atoms ...int) int {
		return geom.AngleBin(geom.Dihedral(d.Reference, [4]int(atoms)), Bins)
	}
	cells := newAnatomy(d.Protein).ramachandran(structure)
	last := len(d.Residues) - 1
	Equal(t, "cells of the ends, which lack an angle", len(cells[0])+len(cells[last]), 0)
	for r := 1; r < last; r++ {
		n, ca, c := d.Find(r, "N"), d.Find(r, "CA"), d.Find(r, "C")
		phi := binOf(d.Find(r-1, "C"), n, ca, c)
		psi := binOf(n, ca, c, d.Find(r+1, "N"))
		Equal(t, d.Residues[r].String(), cells[r], [][3]int{{phi, psi, 1}})
	}

	// With the chain cut after residue 9, that one has no ψ and the next no φ. The others keep theirs.
	cut := *d.Protein
	cut.Bonded = slices.Clone(cut.Bonded)
	cut.Bonded[d.Find(9, "C")] = []int{d.Find(9, "CA"), d.Find(9, "O")}
	cells[9] = [][3]int{}
	cells[10] = [][3]int{}
	Equal(t, "cells of two chains", newAnatomy(&cut).ramachandran(structure), cells)
}

func TestAPortraitPutsAFaultAtItsResidue(t *testing.T) {
	d := exampleDataset(t)
	const serine = 12
	oxygen := d.Find(serine, "OG")
	moved := changed(t, d, func(x []float32) {
		geom.Set(x, oxygen, geom.At(x, oxygen).Add(geom.Vec{X: 3, Y: 3}))
	})
	figures, p, err := Portray(t.Context(), d, moved, copies(t, d).Matrix())
	OK(t, err)
	Equal(t, "figures", figures, Must(Score(t.Context(), d, moved))(t))

	torsion := slices.MaxFunc(p.Torsions, func(a, b Torsion) int {
		return cmp.Compare(a.Divergence.Excess(), b.Divergence.Excess())
	})
	Equal(t, "the worst torsion's residue", torsion.Residue, serine)
	Equal(t, "the worst torsion's kind", torsion.Kind, "chi1")
	residue := slices.MaxFunc(p.Residues, func(a, b Residue) int {
		return cmp.Compare(a.Position.Excess(), b.Position.Excess())
	})
	Equal(t, "the worst residue", residue.Label, "SER A 13")

	own, decoder := p.Ensembles[0], p.Ensembles[2]
	Tolerance{Rel: 0.2}.Check(t, "RMSF of copies", decoder.AtomRMSF, own.AtomRMSF)
	squares := 0.0
	for _, point := range p.Coordinates.MD {
		squares += float64(point[0]*point[0] + point[1]*point[1])
	}
	variance := squares / float64(len(p.Coordinates.MD))
	want := p.ComponentFluctuation * p.ComponentFluctuation
	Tolerance{Rel: 0.1}.Check(t, "variance on the components", variance, want)
}
