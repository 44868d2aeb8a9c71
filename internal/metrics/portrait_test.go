package metrics

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

func TestRamachandranPairsTheAnglesOfOneResidue(t *testing.T) {
	d := exampleDataset(t)
	x, last := d.Reference, len(d.Residues)-1
	cells := newAnatomy(d.Protein).ramachandran(linalg.Of(x, len(x)))
	Equal(t, "cells of the ends, which lack an angle", len(cells[0])+len(cells[last]), 0)
	for r := 1; r < last; r++ {
		n, ca, c := d.Find(r, "N"), d.Find(r, "CA"), d.Find(r, "C")
		phi, psi := geom.Dihedral(x, [4]int{d.Find(r-1, "C"), n, ca, c}), geom.Dihedral(x, [4]int{n, ca, c, d.Find(r+1, "N")})
		Equal(t, d.Residues[r].String(), cells[r], [][3]int{{geom.AngleBin(phi, Bins), geom.AngleBin(psi, Bins), 1}})
	}

	// With the chain cut after residue 9, that one has no ψ and the next no φ, and the others stay in step.
	cut := *d.Protein
	cut.Bonded = slices.Clone(cut.Bonded)
	cut.Bonded[d.Find(9, "C")] = []int{d.Find(9, "CA"), d.Find(9, "O")}
	cells[9], cells[10] = cells[0], cells[0]
	Equal(t, "cells of two chains", newAnatomy(&cut).ramachandran(linalg.Of(x, len(x))), cells)
}

func TestAPortraitPutsAFaultAtItsResidue(t *testing.T) {
	d := exampleDataset(t)
	const serine = 12
	oxygen := d.Find(serine, "OG")
	moved := changed(t, d, func(x []float32) { geom.Set(x, oxygen, geom.At(x, oxygen).Add(geom.Vec{X: 3, Y: 3})) })
	figures, p, err := Portray(t.Context(), d, moved, changed(t, d, func([]float32) {}).Matrix())
	OK(t, err)
	Equal(t, "figures", figures, Must(Score(t.Context(), d, moved))(t))

	torsion := slices.MaxFunc(p.Torsions, func(a, b Torsion) int { return int(1e6 * (a.Divergence.Excess() - b.Divergence.Excess())) })
	Equal(t, "worst torsion", []any{torsion.Residue, torsion.Kind}, []any{serine, "chi1"})
	residue := slices.MaxFunc(p.Residues, func(a, b Residue) int { return int(1e6 * (a.Position.Excess() - b.Position.Excess())) })
	Equal(t, "worst residue", residue.Label, "SER A 13")

	own, decoder := p.Ensembles[0], p.Ensembles[2]
	Tolerance{Rel: 0.2}.Check(t, "RMSF of copies", decoder.AtomRMSF, own.AtomRMSF)
	squares := 0.0
	for _, point := range p.Coordinates.MD {
		squares += float64(point[0]*point[0]+point[1]*point[1]) / float64(len(p.Coordinates.MD))
	}
	Tolerance{Rel: 0.1}.Check(t, "spread on the components", squares, p.ComponentFluctuation*p.ComponentFluctuation)
}

// shuffledFrames is the example in a random order, and so converged, with one residue moved in some rows.
type shuffledFrames struct {
	*md.Dataset
	order []int
	moved func(row int) bool
}

func (s shuffledFrames) Read(row int, x []float32) error {
	err := s.Frames.Read(s.order[row], x)
	for atom := 0; s.moved(row) && atom < s.Residues[0].End; atom++ {
		geom.Set(x, atom, geom.At(x, atom).Add(geom.Vec{Z: 10}))
	}
	return err
}

func TestConvergenceTellsRunsThatDifferFromRunsThatDrift(t *testing.T) {
	d := exampleDataset(t)
	order := draw(md.Sequence(d.Frames.Len()), "test")
	judge := func(runs []md.Run, moved func(row int) bool) Convergence {
		r := Must(newReference(t.Context(), d.Protein, shuffledFrames{d, order, moved}, md.Sequence(len(order))))(t)
		return Must(r.convergence(t.Context(), runs))(t)
	}
	apart := func(f Figures) bool { return f["rmwd"] > 2*f["md.rmwd"] }
	two := []md.Run{{Frames: 500}, {Frames: 500}}

	c := judge(two, func(row int) bool { return row >= 500 })
	Equal(t, "runs and halves apart", []bool{apart(c.Runs), apart(c.Halves)}, []bool{true, false})
	Equal(t, "the trace's ends", []int{c.Trace[0].Run, c.Trace[0].Frame, c.Trace[999].Run, c.Trace[999].Frame}, []int{1, 1, 2, 500})
	Tolerance{Abs: 1e-3}.Check(t, "the first frame from itself", c.Trace[0].RMSD, 0)

	c = judge(two, func(row int) bool { return row%500 < 100 })
	Equal(t, "runs and halves apart", []bool{apart(c.Runs), apart(c.Halves)}, []bool{false, true})
	Equal(t, "two tenths stand out", min(c.Drift[0], c.Drift[1]) > 4*slices.Max(c.Drift[2:]), true)

	c = judge(slices.Repeat([]md.Run{{Frames: 1}}, 1000), func(int) bool { return false })
	Equal(t, "halves and drift of single frames", len(c.Halves)+len(c.Drift), 0)
	Equal(t, "one run against none", len(judge([]md.Run{{Frames: 1000}}, func(int) bool { return false }).Runs), 0)
}
