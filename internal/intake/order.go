package intake

import (
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
)

// positionsByName returns where a frame that names its atoms has each of the kept atoms. It refuses
// another order than the topology's, unless the request allows that or only twins are swapped.
func (c *cursor) positionsByName(names *chemistry.Topology) ([]int, error) {
	usual := c.file.part.kept
	found := c.findByName(names, usual)
	if found == nil {
		return usual, nil
	}
	if c.request.ByName && allDiffer(found) {
		return found, nil
	}
	for atom := range usual {
		if found[atom] == usual[atom] {
			continue
		}
		if err := c.judgeMovedAtom(atom, names); err != nil {
			return nil, err
		}
	}
	return usual, nil
}

// findByName returns where a frame that names its atoms has each kept atom, or nil if all are at
// their usual positions. An atom whose name is not in its residue counts as renamed, and stays.
func (s *System) findByName(names *chemistry.Topology, usual []int) []int {
	var found []int
	for i, atom := range s.Heavy.Atoms {
		there := names.Atoms[usual[i]]
		if there.Name == atom.Name {
			continue
		}
		position := names.Find(there.Residue, s.Heavy.NamesFor(i)...)
		if position < 0 || position == usual[i] {
			continue
		}
		if found == nil {
			found = slices.Clone(usual)
		}
		found[i] = position
	}
	return found
}

// judgeMovedAtom refuses a frame that has another atom at the usual position of a kept one. If the
// two are twins, it only warns, once for each file.
func (c *cursor) judgeMovedAtom(kept int, names *chemistry.Topology) error {
	atom := c.Heavy.Atoms[kept]
	usual := c.file.part.kept[kept]
	difference := fmt.Sprintf("it has %s where the topology %s has %s",
		names.Describe(usual), c.Path, c.Heavy.Describe(kept))
	residue := c.Heavy.Residues[atom.Residue]
	if !chemistry.AreTwins(residue.Name, atom.Name, names.Atoms[usual].Name) {
		return fmt.Errorf("%s, so its atoms are in another order; %s", difference, c.orderRemedy())
	}
	if !c.file.warnedOfTwins {
		c.request.warn(c.file.Path(), "frame %d: %s; the two are alike, "+
			"and are taken in the file's order", c.file.Frames(), difference)
		c.file.warnedOfTwins = true
	}
	return nil
}

func (c *cursor) orderRemedy() string {
	// A file can be the topology only if its first frame has the order of all that is read.
	veryFirstFrame := c.taken == 1 && c.file.Frames() == 1
	switch {
	case veryFirstFrame:
		return fmt.Sprintf("give %s as the topology too, if every run has its order", c.file.Path())
	case c.file.taken > 0:
		return c.stopHere()
	default:
		return "write the file again with its atoms in the topology's order"
	}
}

func allDiffer(positions []int) bool {
	sorted := slices.Sorted(slices.Values(positions))
	return len(slices.Compact(sorted)) == len(positions)
}
