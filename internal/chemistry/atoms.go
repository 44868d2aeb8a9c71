package chemistry

import "slices"

// The two oxygens at the end of a chain have many names.
var (
	firstEndOxygen  = []string{"O", "OT1", "OC1", "O1"}
	secondEndOxygen = []string{"OXT", "OT2", "OC2", "O2"}
)

// synonyms returns the groups of names that different programs give to one atom of a residue.
func synonyms(residue string) [][]string {
	switch StandardName(residue) {
	case "NME", "NMA":
		return [][]string{{"C", "CH3", "CA"}}
	case "ILE":
		return [][]string{{"CD1", "CD"}, firstEndOxygen, secondEndOxygen}
	default:
		return [][]string{firstEndOxygen, secondEndOxygen}
	}
}

// possibleNames returns the names that an atom of a residue may have in other files, its own first.
func possibleNames(atom, residue string) []string {
	for _, group := range synonyms(residue) {
		if slices.Contains(group, atom) {
			return append([]string{atom}, group...)
		}
	}
	return []string{atom}
}

// twins are the pairs of a side chain's atoms that can change places without changing the molecule.
var twins = map[string][][]string{
	"ASP": {{"OD1", "OD2"}},
	"GLU": {{"OE1", "OE2"}},
	"ARG": {{"NH1", "NH2"}},
	"PHE": {{"CD1", "CD2"}, {"CE1", "CE2"}},
	"TYR": {{"CD1", "CD2"}, {"CE1", "CE2"}},
}

// AreTwins reports whether two atoms of a residue differ only in name.
func AreTwins(residue, a, b string) bool {
	hasBoth := func(names []string) bool {
		return slices.Contains(names, a) && slices.Contains(names, b)
	}
	endOxygens := slices.Concat(firstEndOxygen, secondEndOxygen)
	return hasBoth(endOxygens) || slices.ContainsFunc(twins[StandardName(residue)], hasBoth)
}

// ChiPath gives the names that can take each place on the path along which the chi angles lie.
// Any four consecutive places make one angle.
var ChiPath = [][]string{
	{"N"},
	{"CA"},
	{"CB"},
	{"CG", "CG1", "SG", "OG", "OG1"},
	{"CD", "CD1", "OD1", "ND1", "SD"},
	{"NE", "CE", "OE1"},
	{"CZ", "NZ"},
	{"NH1"},
}
