package intake

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// cut is a place where a chain goes through residues that do not count as protein, such as a
// chromophore.
type cut struct {
	before      int // the kept residue that leads into it
	first, last int // its residues in the whole topology
	// entry and exit are its atoms that are bonded to the chain, in the whole topology. They are -1
	// if the trajectory lacks them.
	entry, exit int
}

// checkCuts refuses a chain that would lose residues from its middle, unless the chosen ranges
// leave them out.
func (c *cursor) checkCuts() error {
	chosen := func(k cut) bool { return c.endsChosenRange(k.before) }
	cuts := slices.DeleteFunc(c.findCuts(), chosen)
	if len(cuts) == 0 {
		return nil
	}
	k := cuts[0]
	return fmt.Errorf("%s is part of the chain between %s and %s, and would be cut out because it "+
		"lacks one of the atoms N, CA and C; %s",
		c.All.Residues[k.first], c.Heavy.Residues[k.before], c.Heavy.Residues[k.before+1],
		strings.Join(c.cutRemedies(cuts), "; "))
}

// endsChosenRange reports whether the kept residue after this one is in another chosen range.
func (s *System) endsChosenRange(residue int) bool {
	next := residue + 1
	return next < len(s.Ranges) && s.Ranges[next] != s.Ranges[residue]
}

// cutRemedies says how to keep the first cut's residue, and how to leave out all cuts.
func (s *System) cutRemedies(cuts []cut) []string {
	var remedies []string
	if k := cuts[0]; k.first == k.last && k.entry >= 0 {
		entry, exit := s.All.Atoms[k.entry].Name, s.All.Atoms[k.exit].Name
		remedies = append(remedies, fmt.Sprintf(
			"to keep it, name its atom %s N, its %s C, and the carbon after %s CA", entry, exit, entry))
	}
	all := func(int) bool { return true }
	endsRange := func(residue int) bool {
		leadsIntoCut := slices.ContainsFunc(cuts, func(k cut) bool { return k.before == residue })
		return leadsIntoCut || s.endsChosenRange(residue)
	}
	if flag := s.choosable().Flag(all, endsRange); flag != "" {
		remedies = append(remedies, "to leave it out, and the chain in pieces, give "+flag)
	}
	if len(remedies) == 0 {
		return []string{"to keep it, name its backbone atoms so, and give a trajectory that has it"}
	}
	return remedies
}

// findCuts examines, in the first frame, each place where a kept residue is not bonded to the next.
func (c *cursor) findCuts() []cut {
	images := periodic.NewLattice(c.heavy.Cell)
	// Listing these takes a pass over the whole solvent, which an unbroken chain does not need.
	others := sync.OnceValue(c.otherMolecules)
	var cuts []cut
	for r := range c.Heavy.Residues {
		carbon, nitrogen, found := c.Heavy.PeptideAtoms(r)
		if !found || images.Distance(c.heavy.XYZ, carbon, nitrogen) < chemistry.LongestPeptideBond {
			continue
		}
		if k, isCut := c.cutBetween(carbon, nitrogen, others()); isCut {
			cuts = append(cuts, k)
		}
	}
	return cuts
}

// cutBetween tells whether other molecules fill the gap between two kept atoms, and so make a cut.
func (c *cursor) cutBetween(carbon, nitrogen int, others []int) (k cut, isCut bool) {
	k.before = c.Heavy.Atoms[carbon].Residue
	k.entry = c.bondedTo(geom.At(c.heavy.XYZ, carbon), others)
	k.exit = c.bondedTo(geom.At(c.heavy.XYZ, nitrogen), others)
	if k.entry >= 0 && k.exit >= 0 {
		k.first = c.All.Atoms[k.entry].Residue
		k.last = c.All.Atoms[k.exit].Residue
		return k, k.first <= k.last && c.bondedInSeries(k.first, k.last)
	}

	// If the trajectory lacks the residues in the gap, their place in the topology is all there is
	// to go by.
	k.entry, k.exit = -1, -1
	k.first = c.residueInAll(carbon) + 1
	k.last = c.residueInAll(nitrogen) - 1
	withinChain := k.first <= k.last && !c.EndsChain(k.before)
	return k, withinChain && c.unsavedMolecules(k.first, k.last)
}

// bondedTo returns the first of some atoms of the whole topology that is a bond's length from a
// point, or -1.
func (c *cursor) bondedTo(point geom.Vec, atoms []int) int {
	images := periodic.NewLattice(c.stored.Cell)
	for _, atom := range atoms {
		if !c.file.part.has(atom) {
			continue
		}
		if images.Between(point, c.storedAt(atom)) < chemistry.LongestPeptideBond {
			return atom
		}
	}
	return -1
}

// bondedInSeries reports whether each residue from first to last is bonded to the next. The unknown
// caps of two chains are not.
func (c *cursor) bondedInSeries(first, last int) bool {
	for r := first; r < last; r++ {
		next := c.All.HeavyAtoms(r + 1)
		bondedToNext := func(atom int) bool {
			return c.file.part.has(atom) && c.bondedTo(c.storedAt(atom), next) >= 0
		}
		if !slices.ContainsFunc(c.All.HeavyAtoms(r), bondedToNext) {
			return false
		}
	}
	return true
}

// unsavedMolecules reports whether the residues from first to last are all other molecules, and the
// trajectory lacks them.
func (c *cursor) unsavedMolecules(first, last int) bool {
	for r := first; r <= last; r++ {
		if !c.isOtherMolecule(r) || c.file.part.has(c.All.Residues[r].First) {
			return false
		}
	}
	return true
}
