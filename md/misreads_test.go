package md

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestMismatchesAreRefused(t *testing.T) {
	e := openExample(t, 2)
	read := func(frames ...[]float32) error {
		_, err := visitAll(t, e.topology, from(writeXTC(t, "run.xtc", Cell{}, frames)))
		return err
	}
	short := e.frames[1][:3*100]
	Refused(t, read(short), "run.xtc", "frame 1", "100 atoms", e.topology, "154")
	Refused(t, read(e.frames[0], short), "run.xtc", "frame 2", "100 atoms", e.topology, "154")

	swapped := slices.Clone(e.frames[1])
	swapPoints(swapped, e.Find(1, "CG"), e.Find(1, "CD1"))
	Refused(t, read(swapped),
		"run.xtc", "frame 1", "between CB of LEU A 2 and CG of LEU A 2", "order")

	water := pdbText(pdbAtom{name: "O", residue: "HOH", number: "1"})
	_, err := OpenSystem(Write(t, t.TempDir(), "water.pdb", water))
	Refused(t, err, "water.pdb", "no protein")
	_, err = OpenSystem(writeXTC(t, "run.xtc", Cell{}, e.frames))
	Refused(t, err, "run.xtc", "topology", ".pdb")
}

func TestOneDamagedFrameIsNotBlamedOnTheOrderOfAtoms(t *testing.T) {
	s := newScene(t, 10)
	clear(s.frames[6])
	c := s.command(t, "top.pdb")
	message := c.refused(t, "run.xtc", "frame 7", "damaged")
	Equal(t, "the order is blamed", strings.Contains(message, "order"), false)
	Equal(t, "frames before it", c.following(t, message, "--stop").Frames, 6)

	c.Start = 6
	message = c.refused(t, "frame 7", "damaged")
	Equal(t, "frames after it", c.following(t, message, "--start").Frames, 3)

	s = newScene(t, 3)
	s.cell = Cell{}
	firstAtom := s.frames[2][:3]
	translate(firstAtom, geom.Vec{X: 60})
	s.command(t, "top.pdb").refused(t, "frame 3", "split across a periodic cell")
}

func TestATrajectoryThatNamesItsAtomsInAnotherOrderIsRefused(t *testing.T) {
	for _, name := range []string{"models.pdb", "models.cif", "models.gro"} {
		s := newScene(t, 3)
		c := s.command(t, "top.pdb")
		inOrder := s.write(t, name, s.frames...)
		frameInOrder := Read(t, s.write(t, name, s.frames[0]))
		s.swap(0, "OD1", "ND2")
		swapped := s.write(t, name, s.frames...)
		frameSwapped := Read(t, s.write(t, name, s.frames[1]))

		c.reading(inOrder).accepted(t)
		c.reading(swapped).refused(t,
			name, "frame 1", "has ND2 of ASN", "top.pdb has OD1 of ASN A 1", name+" as the topology")
		c.reading(inOrder, swapped).refused(t, "again with its atoms in the topology's order")
		command{topology: swapped}.reading(swapped).accepted(t)

		if name == "models.cif" { // two such files cannot be joined
			continue
		}
		joined := c.reading(Write(t, t.TempDir(), name, slices.Concat(frameInOrder, frameSwapped)))
		message := joined.refused(t, "frame 2", "ND2")
		joined.following(t, message, "--stop")
	}
}

func TestOtherNamesAndSwappedTwinsAreRead(t *testing.T) {
	s := newScene(t, 3)
	c := s.command(t, "top.pdb")
	s.rename(3, "CD1", "CD")
	s.rename(19, "O", "OT1")
	s.rename(5, "CZ2", "C7")
	renamed := s.write(t, "renamed.pdb", s.frames...)
	c.reading(renamed).accepted(t)

	s.swap(8, "OD1", "OD2")
	twins := s.write(t, "twins.pdb", s.frames...)
	c.reading(twins).warned(t, "twins.pdb", "OD2 of ASP A 9", "alike")
}

func TestAtomsAreTakenByNameOnRequest(t *testing.T) {
	s := newScene(t, 3)
	topology := s.write(t, "top.pdb", s.frames[0])
	usual := from(s.write(t, "usual.pdb", s.frames...))
	s.swap(0, "OD1", "ND2")
	s.swap(8, "OD1", "OD2")
	s.swap(3, "CA", "CD1")
	s.rename(3, "CD1", "CD")
	other := from(s.write(t, "other.pdb", s.frames...))
	other.ByName = true
	Equal(t, "frames", wholeFrames(t, topology, other), wholeFrames(t, topology, usual))
}

func TestRepeatedFramesThatSpoilTheHeldOutOnesAreRefusedAndEachRemedyWorks(t *testing.T) {
	s := newScene(t, 200)
	c := s.command(t, "top.pdb")
	whole := c.trajectories[0]
	first := writeXTC(t, "part1.xtc", s.cell, s.frames[:120])
	second := writeXTC(t, "part2.xtc", s.cell, s.frames[100:])
	overlapping := c.reading(first, second)
	for _, span := range []Span{{}, {Start: 4, Stride: 2}} {
		overlapping.Span = span
		place := fmt.Sprintf("part2.xtc: frame %d is the same as frame %d of %s",
			span.Start+1, span.Start+101, first)
		message := overlapping.refused(t, place, "also trained on")
		summary := overlapping.following(t, message, "--start")
		Mentions(t, message, fmt.Sprintf("keep %d frames", summary.Frames))
	}

	loop := slices.Concat(s.frames[:100], s.frames[:30])
	looped := c.reading(writeXTC(t, "looped.xtc", s.cell, loop))
	message := looped.refused(t, "frame 101 is the same as frame 1", "13 of 13")
	Equal(t, "frames", looped.following(t, message, "--stop").Frames, 100)

	c.reading(whole, first).refused(t, "leave out "+first)
	c.reading(whole).accepted(t)
}

func TestRepeatedFramesThatDoNoHarmGetAWarning(t *testing.T) {
	s := newScene(t, 60)
	c := s.command(t, "top.pdb")
	write := func(frames [][]float32) string { return writeXTC(t, "a.xtc", s.cell, frames) }
	withSeams := c.reading(write(s.frames[:21]), write(s.frames[20:41]), write(s.frames[40:]))
	withSeams.warned(t, "same as frame 21", "2 of 62")

	whole := c.trajectories[0]
	c.reading(whole, whole).warned(t, "60 of 120")

	// Rejected Monte Carlo moves repeat a frame in this way.
	var stuck [][]float32
	for _, x := range s.frames {
		stuck = append(stuck, x, x, x)
	}
	c.reading(write(stuck)).warned(t, "frame 2 is the same as frame 1")
}
