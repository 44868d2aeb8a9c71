package md

import "slices"

// longestCarbonBond lies between the lengths of a bond from carbon to carbon, 1.53 Å, and to chlorine, 1.75 Å.
const longestCarbonBond = 1.65

// findBonds returns the bonds of the first frame. A carbon with a name such as CLA passes for chlorine in a topology
// without elements, and may then reach past its partners. If that makes an impossible bond, it becomes a carbon.
// Otherwise it stays as it is, since a stored dataset has the elements, and equal keys must give equal datasets.
func (c *cursor) findBonds() [][2]int {
	bonds := c.Heavy.chainBonds(&c.heavy)
	carbons := c.mistakenCarbons(bonds)
	if len(carbons) == 0 {
		return bonds
	}
	images := c.heavy.Cell.lattice()
	impossible := func(b [2]int) bool { return images.distance(c.heavy.XYZ, b[0], b[1]) > longestBond }
	if !slices.ContainsFunc(bonds, impossible) {
		c.scan.warn(c.Path, "%s is bonded like a carbon, and its name makes it chlorine in the files that are written; "+
			"a PDB or mmCIF topology with elements settles that", c.Heavy.Describe(carbons[0]))
		return bonds
	}
	for _, atom := range carbons {
		c.Heavy.Atoms[atom].Element = "C"
	}
	return c.Heavy.chainBonds(&c.heavy)
}

// mistakenCarbons returns the atoms that are chlorine by their name alone, and have a bond too short for it.
func (c *cursor) mistakenCarbons(bonds [][2]int) []int {
	var carbons []int
	images := c.heavy.Cell.lattice()
	for _, b := range bonds {
		for _, atom := range b {
			guessed := c.Heavy.Atoms[atom].Element == "CL" && c.All.Atoms[c.Kept[atom]].Element == ""
			if guessed && images.distance(c.heavy.XYZ, b[0], b[1]) < longestCarbonBond {
				carbons = append(carbons, atom)
			}
		}
	}
	return carbons
}
