package md

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// twoChains returns the example with a copy as chain B. That lies 28 Å along z, except in the frames in which it is
// bound on the opposite side.
func twoChains(t testing.TB, frames int, bound func(frame int) bool) *scene {
	s := newScene(t, frames)
	atoms := len(s.Atoms)
	shifts := make([]float64, frames)
	for f, x := range s.frames {
		shifts[f] = 28
		if !bound(f) {
			continue
		}
		shifts[f] = 0
		for i := range atoms {
			for j := range atoms {
				d := geom.At(x, i).Sub(geom.At(x, j))
				if room := 3*3 - d.X*d.X - d.Y*d.Y; room > 0 {
					shifts[f] = min(shifts[f], d.Z-math.Sqrt(room))
				}
			}
		}
	}
	for r, residue := range slices.Clone(s.Residues) {
		residue.Chain = "B"
		s.addCopy(r, residue, func(f int) geom.Vec { return geom.Vec{Z: shifts[f]} })
	}
	return s
}

func TestChainsThatBindAcrossTheCellAreRefusedAndEachRemedyWorks(t *testing.T) {
	for _, cell := range [][6]float64{{60, 60, 60, 90, 90, 90}, {70, 70, 70, 60, 60, 90}} {
		s := twoChains(t, 60, func(f int) bool { return f >= 30 })
		s.cell = cellOf(cell)
		want := geom.Gyration(s.frames[59])
		c := s.command(t, "top.pdb")
		message := c.refused(t, "run.xtc", "frame 31", "ASN A 1", "ASN B 1", "30 of 60 frames", "no periodic cell")

		bound := c.following(t, message, "--start").accepted(t)
		Tolerance{Abs: 0.01}.Check(t, "the bound complex", bound.LastFrame.Gyration, want)
		Equal(t, "frames before it binds", c.following(t, message, "--stop").accepted(t).Frames, 30)
		Equal(t, "residues of one chain", c.following(t, message, "--chains").accepted(t).ProteinResidues, 20)
		s.cell = Cell{}
		Tolerance{Abs: 0.01}.Check(t, "without a cell", s.command(t, "top.pdb").accepted(t).LastFrame.Gyration, want)
	}
}

func TestChosenStretchesOfOneChainGoByTheBackboneBetweenThem(t *testing.T) {
	s := newScene(t, 30)
	ends := []string{"1-2", "12-13"}
	apart := geom.At(s.frames[0], s.Find(12, "CA")).Sub(geom.At(s.frames[0], s.Find(0, "CA")))
	// In this cell the one stretch touches the image of the other.
	edge := apart.Add(apart.Unit().Scale(6))
	across := edge.Cross(geom.Vec{Z: 1}).Unit()
	tight := Cell(Flat([]geom.Vec{edge, across.Scale(60), edge.Cross(across).Unit().Scale(60)}))
	c := s.command(t, "top.pdb")
	whole := c.accepted(t)
	c = c.withRuns(
		writeRun(t, filepath.Join(t.TempDir(), "wide.xtc"), s.cell, s.frames[:1]),
		writeRun(t, filepath.Join(t.TempDir(), "tight.xtc"), tight, s.frames[1:]))
	c.Residues = ends
	c.accepted(t)

	for _, x := range s.frames {
		translate(x[3*s.Residues[6].First:], geom.Vec{X: 60})
	}
	c = s.command(t, "top.pdb")
	c.Residues = ends
	message := c.refused(t, "frame 1", "ASN A 1", "PRO A 12", "30 of 30", "choose the residues between")
	c.following(t, message, "--residues").accepted(t)
	c.Residues = nil
	Tolerance{Abs: 0.01}.Check(t, "the whole chain", c.accepted(t).LastFrame.Gyration, whole.LastFrame.Gyration)
}

func TestChainsThatAreRightlyPlacedAreAccepted(t *testing.T) {
	twoChains(t, 30, func(int) bool { return false }).command(t, "apart.pdb").accepted(t)
	tight := twoChains(t, 30, func(int) bool { return true })
	tight.cell = cellOf([6]float64{60, 60, 32, 90, 90, 90}) // so that the complex also touches its own image
	tight.command(t, "tight.pdb").accepted(t)
	twoChains(t, 120, func(f int) bool { return f == 70 }).command(t, "brush.pdb").warned(t, "frame 71", "1 of 120")
}

func TestATrajectoryThatNamesItsAtomsInAnotherOrderIsRefused(t *testing.T) {
	for _, name := range []string{"models.pdb", "models.cif", "models.gro"} {
		s := newScene(t, 3)
		c := s.command(t, "top.pdb")
		inOrder := s.write(t, name, s.frames...)
		c.withRuns(inOrder).accepted(t)
		before := s.write(t, name, s.frames[0])
		s.swap(s.Find(0, "OD1"), s.Find(0, "ND2"))
		swapped := c.withRuns(s.write(t, name, s.frames...))
		swapped.refused(t, name, "frame 1", "has ND2 of ASN", "top.pdb has OD1 of ASN A 1", name+" as the topology")
		c.withRuns(inOrder, swapped.runs[0]).refused(t, "again with its atoms in the topology's order")
		command{topology: swapped.runs[0], runs: swapped.runs}.accepted(t)

		if name != "models.cif" {
			after := s.write(t, name, s.frames[1])
			joined := c.withRuns(Write(t, t.TempDir(), name, slices.Concat(Read(t, before), Read(t, after))))
			joined.following(t, joined.refused(t, "frame 2", "ND2"), "--stop").accepted(t)
		}
	}
}

func TestOtherNamesAndSwappedTwinsAreRead(t *testing.T) {
	s := newScene(t, 3)
	c := s.command(t, "top.pdb")
	s.Atoms[s.Find(3, "CD1")].Name = "CD"
	s.Atoms[s.Find(19, "O")].Name = "OT1"
	s.Atoms[s.Find(5, "CZ2")].Name = "C7"
	c.withRuns(s.write(t, "renamed.pdb", s.frames...)).accepted(t)
	s.swap(s.Find(8, "OD1"), s.Find(8, "OD2"))
	c.withRuns(s.write(t, "twins.pdb", s.frames...)).warned(t, "twins.pdb", "OD2 of ASP A 9", "alike")
}

func TestRepeatedFramesThatSpoilTheHeldOutOnesAreRefusedAndEachRemedyWorks(t *testing.T) {
	s := newScene(t, 200)
	c := s.command(t, "top.pdb")
	whole := c.runs[0]
	run := func(name string, parts ...[][]float32) string {
		return writeRun(t, filepath.Join(t.TempDir(), name), s.cell, slices.Concat(parts...))
	}
	first := run("part1.xtc", s.frames[:120])
	overlapping := c.withRuns(first, run("part2.xtc", s.frames[100:]))
	for _, span := range []Span{{}, {Start: 4, Stride: 2}} {
		overlapping.Span = span
		place := fmt.Sprintf("part2.xtc: frame %d is the same as frame %d of %s", span.Start+1, span.Start+101, first)
		message := overlapping.refused(t, place, "also trained on")
		summary := overlapping.following(t, message, "--start").accepted(t)
		Mentions(t, message, fmt.Sprintf("keep %d frames", summary.Frames))
	}

	looped := c.withRuns(run("looped.xtc", s.frames[:100], s.frames[:30]))
	message := looped.refused(t, "frame 101 is the same as frame 1", "13 of 13")
	Equal(t, "frames", looped.following(t, message, "--stop").accepted(t).Frames, 100)

	c.withRuns(whole, first).refused(t, "leave out "+first)
	c.withRuns(whole).accepted(t)
}

func TestRepeatedFramesThatDoNoHarmGetAWarning(t *testing.T) {
	s := newScene(t, 60)
	c := s.command(t, "top.pdb")
	run := func(frames [][]float32) string {
		return writeRun(t, filepath.Join(t.TempDir(), "a.xtc"), s.cell, frames)
	}
	c.withRuns(run(s.frames[:21]), run(s.frames[20:41]), run(s.frames[40:])).warned(t, "same as frame 21", "2 of 62")
	c.withRuns(c.runs[0], c.runs[0]).warned(t, "60 of 120")
	var stuck [][]float32 // as rejected Monte Carlo moves leave it
	for _, x := range s.frames {
		stuck = append(stuck, x, x, x)
	}
	c.withRuns(run(stuck)).warned(t, "frame 2 is the same as frame 1")
}

func TestAminoAcidsInTheSolventAreRefusedAndTheRemedyWorks(t *testing.T) {
	const glycine = 9
	for _, chain := range []string{"A", "B"} {
		for _, topology := range []string{"top.pdb", "top.gro"} {
			s := newScene(t, 30)
			for n := range 6 {
				free := Residue{Name: "GLY", Chain: chain, Number: strconv.Itoa(101 + n)}
				s.addCopy(glycine, free, func(f int) geom.Vec {
					return geom.Vec{X: float64(10*n + 3*f), Y: float64(7 * f), Z: 30}
				})
			}
			c := s.command(t, topology)
			message := c.refused(t, topology, "GLY", "101", "solvent", "no chain: 6")
			Equal(t, "residues", c.following(t, message, "--chains").accepted(t).ProteinResidues, 20)
		}
	}
}

func TestBoundAndChosenLoneResiduesAreKept(t *testing.T) {
	s := twoChains(t, 30, func(int) bool { return true })
	c := s.command(t, "top.pdb")
	c.Residues = []string{"A:1-2", "B:12"}
	Equal(t, "a residue chosen alone", c.accepted(t).ProteinResidues, 3)

	s = newScene(t, 30)
	s.addCopy(0, Residue{Name: "ASN", Chain: "L", Number: "1"}, func(f int) geom.Vec {
		return geom.At(s.frames[f], 0).Unit().Scale(7)
	})
	Equal(t, "a ligand", s.command(t, "top.pdb").accepted(t).ProteinResidues, 21)
}

// withOddBackbone renames a residue and its atoms, as in GFP's chromophore.
func (s *scene) withOddBackbone(r int) {
	s.Residues[r].Name = "CRO"
	for i := s.Residues[r].First; i < s.Residues[r].End; i++ {
		s.Atoms[i].Name += "1"
	}
}

func TestAResidueCutFromAChainIsRefusedAndEachRemedyWorks(t *testing.T) {
	s := newScene(t, 3)
	s.withOddBackbone(9)
	c := s.command(t, "top.pdb")
	c.refused(t, "top.pdb", "CRO A 10", "between ASP A 9 and GLY A 11", "its atom N1 N, its C1 C", "after N1 CA")
	for _, name := range []string{"N", "CA", "C"} {
		s.Atoms[s.Find(9, name+"1")].Name = name
	}
	whole := s.command(t, "top.pdb").accepted(t)
	Equal(t, "atoms and chains", []int{whole.ProteinHeavyAtoms, len(whole.Chains)}, []int{154, 1})

	s = newScene(t, 3)
	for _, r := range []int{9, 10, 14} {
		s.withOddBackbone(r)
	}
	c = s.command(t, "top.gro")
	c.Residues = []string{"2-19"}
	message := c.refused(t, "CRO 10", "--residues 2-9,12-14,16-19")
	Equal(t, "pieces", len(c.following(t, message, "--residues").accepted(t).Chains), 3)
	c.Residues = []string{"1-9"}
	c.accepted(t)
}

func TestAResidueIsNotCutFromAChainByATrajectoryThatLacksIt(t *testing.T) {
	s := newScene(t, 3)
	s.withOddBackbone(9)
	topology := s.write(t, "top.pdb", s.frames[0])
	for f, x := range s.frames {
		s.frames[f] = slices.Delete(x, 3*s.Residues[9].First, 3*s.Residues[9].End)
	}
	run := writeRun(t, filepath.Join(t.TempDir(), "run.xtc"), s.cell, s.frames)
	command{topology: topology, runs: []string{run}}.refused(t, "CRO A 10")
}

func TestUnknownCapsAreNoCut(t *testing.T) {
	s := twoChains(t, 3, func(int) bool { return true })
	s.withOddBackbone(19)
	s.withOddBackbone(20)
	Equal(t, "residues", s.command(t, "top.pdb").accepted(t).ProteinResidues, 38)
}
