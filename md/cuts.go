package md

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// cut is a place where a chain runs through residues that do not count as protein, such as a chromophore.
type cut struct {
	before      int // the kept residue that leads into it
	first, last int // its residues in the whole topology
	// The atoms of the whole topology that are bonded to the chain, or -1 if the trajectory lacks them.
	entry, exit int
}

// checkCuts refuses a chain that would lose residues from its middle, unless the chosen ranges leave them out.
func (c *cursor) checkCuts() error {
	cuts := slices.DeleteFunc(c.findCuts(), func(k cut) bool { return c.ranges[k.before] != c.ranges[k.before+1] })
	if len(cuts) == 0 {
		return nil
	}
	k := cuts[0]
	var remedies []string
	if k.first == k.last && k.entry >= 0 {
		entry := c.All.Atoms[k.entry].Name
		remedies = append(remedies, fmt.Sprintf("to keep it, name its atom %s N, its %s C, and the carbon after %s CA",
			entry, c.All.Atoms[k.exit].Name, entry))
	}
	endsRange := func(r int) bool {
		chosenEnd := r+1 < len(c.ranges) && c.ranges[r] != c.ranges[r+1]
		return chosenEnd || slices.ContainsFunc(cuts, func(k cut) bool { return k.before == r })
	}
	if flag := c.flagKeeping(func(int) bool { return true }, endsRange); flag != "" {
		remedies = append(remedies, "to leave it out, and the chain in pieces, give "+flag)
	}
	if len(remedies) == 0 {
		remedies = append(remedies, "to keep it, name its backbone atoms so, and give a trajectory that has it")
	}
	return fmt.Errorf("%s is part of the chain between %s and %s, and would be cut out because it lacks "+
		"one of the atoms N, CA and C; %s",
		c.All.Residues[k.first], c.Heavy.Residues[k.before], c.Heavy.Residues[k.before+1], strings.Join(remedies, "; "))
}

// findCuts looks, in the first frame, at each place where one kept residue is not bonded to the next.
func (c *cursor) findCuts() []cut {
	var cuts []cut
	var others []int
	searched := false
	images := c.heavy.Cell.lattice()
	for r := range len(c.Heavy.Residues) - 1 {
		carbon := c.Heavy.Find(r, "C")
		nitrogen := c.Heavy.Find(r+1, "N")
		if carbon < 0 || nitrogen < 0 || images.distance(c.heavy.XYZ, carbon, nitrogen) < longestPeptideBond {
			continue
		}
		if !searched {
			others = c.otherMolecules()
			searched = true
		}
		entry := c.bondedTo(geom.At(c.heavy.XYZ, carbon), others)
		exit := c.bondedTo(geom.At(c.heavy.XYZ, nitrogen), others)
		if entry >= 0 && exit >= 0 {
			k := cut{r, c.All.Atoms[entry].Residue, c.All.Atoms[exit].Residue, entry, exit}
			if c.linked(k.first, k.last) {
				cuts = append(cuts, k)
			}
			continue
		}
		first := c.All.Atoms[c.Kept[carbon]].Residue + 1
		last := c.All.Atoms[c.Kept[nitrogen]].Residue - 1
		if c.chains[r] == c.chains[r+1] && c.unsaved(first, last) {
			cuts = append(cuts, cut{r, first, last, -1, -1})
		}
	}
	return cuts
}

// otherMolecules returns the heavy atoms that are neither protein, nor water, nor ions.
func (s *System) otherMolecules() []int {
	var atoms []int
	for r := range s.All.Residues {
		if s.All.smallestSubset(r) == withoutWaterAndIons {
			atoms = append(atoms, s.All.heavyAtoms(r)...)
		}
	}
	return atoms
}

// bondedTo returns the first of some atoms of the whole topology that is a bond's length from a point, or -1.
func (c *cursor) bondedTo(point geom.Vec, atoms []int) int {
	images := c.stored.Cell.lattice()
	for _, atom := range atoms {
		at := c.file.part.position(atom)
		if at >= 0 && images.between(point, geom.At(c.stored.XYZ, at)) < longestPeptideBond {
			return atom
		}
	}
	return -1
}

// linked reports whether each residue from first to last is bonded to the next. The caps of two chains are not.
func (c *cursor) linked(first, last int) bool {
	for r := first; r < last; r++ {
		next := c.All.heavyAtoms(r + 1)
		bonded := func(atom int) bool {
			at := c.file.part.position(atom)
			return at >= 0 && c.bondedTo(geom.At(c.stored.XYZ, at), next) >= 0
		}
		if !slices.ContainsFunc(c.All.heavyAtoms(r), bonded) {
			return false
		}
	}
	return first <= last
}

// unsaved reports whether the residues from first to last are molecules that the trajectory lacks. Their place in
// the topology is then all there is to go by.
func (c *cursor) unsaved(first, last int) bool {
	for r := first; r <= last; r++ {
		if c.All.smallestSubset(r) != withoutWaterAndIons || c.file.part.position(c.All.Residues[r].First) >= 0 {
			return false
		}
	}
	return first <= last
}
