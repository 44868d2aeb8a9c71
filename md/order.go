package md

import (
	"fmt"
	"slices"
)

// twins are the atoms of a side chain that can change places without changing the molecule.
var twins = map[string][]string{
	"ASP": {"OD1", "OD2"},
	"GLU": {"OE1", "OE2"},
	"ARG": {"NH1", "NH2"},
	"PHE": {"CD1", "CD2", "CE1", "CE2"},
	"TYR": {"CD1", "CD2", "CE1", "CE2"},
}

// areTwins reports whether two atoms of a residue differ only in name.
func areTwins(residue, a, b string) bool {
	endOxygens := slices.Concat(synonyms...)
	if slices.Contains(endOxygens, a) && slices.Contains(endOxygens, b) {
		return true
	}
	names := twins[StandardName(residue)]
	return slices.Contains(names, a) && slices.Contains(names, b) && a[:2] == b[:2]
}

// findByName returns where a frame that names its atoms has each kept atom, or nil if all are at their usual
// positions. An atom whose name is not in its residue counts as renamed, and stays.
func (s *System) findByName(names *Topology, usual []int) []int {
	var found []int
	for i, atom := range s.Heavy.Atoms {
		there := names.Atoms[usual[i]]
		if there.Name == atom.Name {
			continue
		}
		at := names.Find(there.Residue, namesFor(atom.Name, s.Heavy.Residues[atom.Residue].Name)...)
		if at < 0 || at == usual[i] {
			continue
		}
		if found == nil {
			found = slices.Clone(usual)
		}
		found[i] = at
	}
	return found
}

// positionsByName is positions for a frame that names its atoms.
func (c *cursor) positionsByName(names *Topology) ([]int, error) {
	usual := c.file.part.kept
	found := c.findByName(names, usual)
	if found == nil {
		return usual, nil
	}
	if c.scan.ByName && allDiffer(found) {
		return found, nil
	}
	for i, atom := range c.Heavy.Atoms {
		if found[i] == usual[i] {
			continue
		}
		there := names.Atoms[usual[i]].Name
		difference := fmt.Sprintf("it has %s where the topology %s has %s",
			names.Describe(usual[i]), c.Path, c.Heavy.Describe(i))
		if !areTwins(c.Heavy.Residues[atom.Residue].Name, atom.Name, there) {
			return nil, fmt.Errorf("%s, so its atoms are in another order; %s", difference, c.orderRemedy())
		}
		if !c.file.warned {
			c.scan.warn(c.file.path, "frame %d: %s; the two are alike, and are taken in the file's order",
				c.file.frames, difference)
			c.file.warned = true
		}
	}
	return usual, nil
}

func (c *cursor) orderRemedy() string {
	switch {
	case c.file.taken > 0:
		return c.stopHere()
	case c.frames > 1 || c.file.frames > 1:
		return "write the file again with its atoms in the topology's order"
	}
	return fmt.Sprintf("give %s as the topology too, if every run has its order", c.file.path)
}

func allDiffer(positions []int) bool {
	sorted := slices.Sorted(slices.Values(positions))
	return len(slices.Compact(sorted)) == len(positions)
}
