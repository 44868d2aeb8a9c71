package intake

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// findBonds returns the bonds of the first frame.
//
// In a topology without elements, a carbon with a name such as CLA passes for chlorine, and may
// then reach past its partners. If that makes an impossible bond, the atom becomes a carbon.
// Otherwise it stays as it is, because a stored dataset has the elements, and equal keys must give
// equal datasets.
func (c *cursor) findBonds() [][2]int {
	images := periodic.NewLattice(c.heavy.Cell)
	length := func(bond [2]int) float64 { return images.Distance(c.heavy.XYZ, bond[0], bond[1]) }
	bonds := c.Heavy.ChainBonds(&c.heavy)

	var carbons []int
	for _, bond := range bonds {
		for _, atom := range bond {
			if c.isChlorineByName(atom) && length(bond) < chemistry.LongestCarbonBond {
				carbons = append(carbons, atom)
			}
		}
	}
	if len(carbons) == 0 {
		return bonds
	}

	impossible := func(bond [2]int) bool { return length(bond) > chemistry.LongestBond }
	if !slices.ContainsFunc(bonds, impossible) {
		c.request.warn(c.Path, "%s is bonded like a carbon, and its name makes it chlorine in the "+
			"files that are written; a PDB or mmCIF topology with elements settles that",
			c.Heavy.Describe(carbons[0]))
		return bonds
	}
	for _, atom := range carbons {
		c.Heavy.Atoms[atom].Element = "C"
	}
	return c.Heavy.ChainBonds(&c.heavy)
}

// isChlorineByName reports whether a kept atom counts as chlorine, and its file does not say so.
func (s *System) isChlorineByName(atom int) bool {
	return s.Heavy.Atoms[atom].Element == "CL" && s.All.Atoms[s.Kept[atom]].Element == ""
}
