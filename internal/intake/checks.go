package intake

import (
	"fmt"
	"math"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/geom"
)

// farthest bounds coordinates, so that their squares can be summed in float32.
const farthest = 1e15

// CheckFinite refuses a structure with a coordinate that is not finite, or is absurdly large.
func CheckFinite(t *chemistry.Topology, x []float32) error {
	for i, v := range x {
		finite := math.Abs(float64(v)) < farthest // false for NaN too
		if !finite {
			return fmt.Errorf("%s has the coordinate %v; the file is damaged or the simulation "+
				"blew up, so end before this frame with --stop", t.Describe(i/3), v)
		}
	}
	return nil
}

// explainCount returns the error for a frame whose number of atoms does not fit.
func (c *cursor) explainCount(atoms int) error {
	if c.file.taken > 0 {
		return fmt.Errorf("it has %d atoms, and the frames before it have %d, which fit the "+
			"topology %s; the file is damaged or joins two systems, so %s",
			atoms, c.file.part.size, c.Path, c.stopHere())
	}
	return fmt.Errorf("it has %d atoms, but the topology %s has %d, of which %d are the protein's; "+
		"give the topology that matches the trajectory",
		atoms, c.Path, len(c.All.Atoms), len(c.atomsOf(proteinOnly)))
}

func (c *cursor) checkBonds() error {
	for _, bond := range c.bonds {
		length := geom.Distance(c.heavy.XYZ, bond[0], bond[1])
		if length < chemistry.ShortestBond || length > chemistry.LongestBond {
			return fmt.Errorf("the bond between %s and %s is %.2f Å long, which is impossible; %s",
				c.Heavy.Describe(bond[0]), c.Heavy.Describe(bond[1]), length, c.explainBond(length))
		}
	}
	return nil
}

// explainBond gives the cause and the remedy of a bond of impossible length.
func (c *cursor) explainBond(length float64) string {
	const acrossCell = 10 // Å; an atom that was wrapped lies further than this from its partner
	firstInFile := c.file.taken == 0
	switch {
	case firstInFile && length == 0:
		return fmt.Sprintf("two atoms in one place mean that the frame is damaged, "+
			"so pass over it with --start %d", c.file.Frames())
	case firstInFile:
		return fmt.Sprintf("check that %s lists the atoms in the trajectory's order, "+
			"and that the protein is whole if the file has no periodic cell", c.Path)
	case length > acrossCell && !c.heavy.Cell.Periodic():
		return "the frames before it are sound, so the protein is split across a periodic cell " +
			"that the file does not give, or the frame is damaged; " +
			"write the file again with its cell, or " + c.stopHere()
	default:
		return "the frames before it are sound, so this one is damaged or the simulation " +
			"blew up; " + c.stopHere()
	}
}

// stopHere is the remedy for a fault in a frame that follows sound ones.
func (c *cursor) stopHere() string {
	return fmt.Sprintf("end each run before it with --stop %d, or write the file again without it",
		c.file.Frames()-1)
}
