package md

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// dimer returns two copies of a structure, side by side and touching, as chains A and B.
func dimer(p *Protein) *Protein {
	var both Topology
	for _, chain := range []string{"A", "B"} {
		for _, atom := range p.Atoms {
			residue := p.Residues[atom.Residue]
			residue.Chain = chain
			both.listing().Add(atom, residue)
		}
	}
	x := slices.Concat(p.Reference, p.Reference)
	for halvesClash(x) {
		translate(x[len(x)/2:], geom.Vec{X: 1})
	}
	return NewProtein(both, x)
}

func halvesClash(x []float32) bool {
	half := len(x) / 3 / 2
	clash := false
	geom.Pairs(x, 3.5, func(i, j int, _ float64) {
		if i < half && j >= half {
			clash = true
		}
	})
	return clash
}

// drawWrapped turns and moves a structure, and wraps each of its atoms into a cell.
func drawWrapped(t *rapid.T, structure []float32, cell Cell) []float32 {
	turn := rapid.IntRange(0, 6).Draw(t, "turn")
	offset := rapid.SliceOfN(rapid.IntRange(-50, 50), 3, 3).Draw(t, "offset")
	sin, cos := math.Sincos(float64(turn))
	x := slices.Clone(structure)
	geom.Move(x, geom.Motion{
		Rotation:    [3]geom.Vec{{X: cos, Y: -sin}, {X: sin, Y: cos}, {Z: 1}},
		Translation: geom.At(Flat(offset), 0),
	})
	images := periodic.NewLattice(cell)
	for i := range len(x) / 3 {
		geom.Set(x, i, images.Shortest(geom.At(x, i)))
	}
	return x
}

func TestAWrappedComplexComesOutWhole(t *testing.T) {
	p := dimer(openExample(t, 1).Protein)
	topology := writeTemporary(t, "top.pdb", p, p.Reference)
	cells := [][6]float64{
		{70, 70, 70, 90, 90, 90},
		{80, 80, 80, 60, 60, 90},
		{80, 80, 80, 109.47, 109.47, 109.47},
	}
	dir := t.TempDir()
	Property(t, func(r *rapid.T) {
		cell := periodic.CellOf(rapid.SampledFrom(cells).Draw(r, "cell"))
		var wrapped [][]float32
		for range 3 {
			wrapped = append(wrapped, drawWrapped(r, p.Reference, cell))
		}
		trajectory := Write(r, dir, "run.xtc", xtcBytes(r, cell, wrapped))
		for _, x := range Must(visitAll(t, topology, from(trajectory)))(r) {
			geom.Superpose(x, p.Reference, nil)
			Tolerance{Abs: 0.01}.Check(r, "rmsd", geom.RMSD(x, p.Reference), 0)
		}
	})
}

func TestChainsThatBindAcrossTheCellAreRefusedAndEachRemedyWorks(t *testing.T) {
	for _, cell := range [][6]float64{{60, 60, 60, 90, 90, 90}, {70, 70, 70, 60, 60, 90}} {
		s := twoChains(t, 60, func(frame int) bool { return frame >= 30 })
		s.cell = periodic.CellOf(cell)
		radius := geom.Gyration(s.frames[59])
		c := s.command(t, "top.pdb")
		message := c.refused(t,
			"run.xtc", "frame 31", "ASN A 1", "ASN B 1", "30 of 60 frames", "no periodic cell")

		bound := c.following(t, message, "--start")
		Tolerance{Abs: 0.01}.Check(t, "the bound complex", bound.LastFrame.Gyration, radius)
		Equal(t, "frames before it binds", c.following(t, message, "--stop").Frames, 30)
		Equal(t, "residues of one chain", c.following(t, message, "--chains").ProteinResidues, 20)

		s.cell = Cell{}
		withoutCell := s.command(t, "top.pdb").accepted(t)
		Tolerance{Abs: 0.01}.Check(t, "without a cell", withoutCell.LastFrame.Gyration, radius)
	}
}

// cellWhereImagesTouch returns a cell in which one atom is 6 Å from an image of another.
func cellWhereImagesTouch(x []float32, i, j int) Cell {
	apart := geom.At(x, j).Sub(geom.At(x, i))
	first := apart.Add(apart.Unit().Scale(6))
	second := first.Cross(geom.Vec{Z: 1}).Unit().Scale(60)
	third := first.Cross(second).Unit().Scale(60)
	return Cell(Flat([]geom.Vec{first, second, third}))
}

func TestChosenStretchesOfOneChainGoByTheBackboneBetweenThem(t *testing.T) {
	s := newScene(t, 30)
	stretches := []string{"1-2", "12-13"}
	whole := s.command(t, "top.pdb").accepted(t)

	tight := cellWhereImagesTouch(s.frames[0], s.Find(0, "CA"), s.Find(12, "CA"))
	c := s.command(t, "top.pdb").reading(
		writeXTC(t, "wide.xtc", s.cell, s.frames[:1]),
		writeXTC(t, "tight.xtc", tight, s.frames[1:]))
	c.Residues = stretches
	c.accepted(t)

	// Now the file has the second stretch one cell further on.
	for _, x := range s.frames {
		translate(x[3*s.Residues[6].First:], geom.Vec{X: 60})
	}
	c = s.command(t, "top.pdb")
	c.Residues = stretches
	message := c.refused(t,
		"frame 1", "ASN A 1", "PRO A 12", "30 of 30", "choose the residues between")
	c.following(t, message, "--residues")

	c.Residues = nil
	mended := c.accepted(t)
	Tolerance{Abs: 0.01}.Check(t, "the whole chain", mended.LastFrame, whole.LastFrame)
}

func TestChainsThatAreRightlyPlacedAreAccepted(t *testing.T) {
	twoChains(t, 30, never).command(t, "apart.pdb").accepted(t)

	// In this cell the complex also touches its own image.
	tight := twoChains(t, 30, always)
	tight.cell = periodic.CellOf([6]float64{60, 60, 32, 90, 90, 90})
	tight.command(t, "tight.pdb").accepted(t)

	brushing := twoChains(t, 120, func(frame int) bool { return frame == 70 })
	brushing.command(t, "brush.pdb").warned(t, "frame 71", "1 of 120")
}
