package chemistry

import "strings"

// Lengths of bonds between heavy atoms, in ångström.
const (
	// No simulation squeezes or stretches a bond within a chain past these two.
	ShortestBond = 0.9
	LongestBond  = 2.25

	// LongestPeptideBond is the distance from C to N past which a chain is broken.
	LongestPeptideBond = 2.0
	// LongestCarbonBond lies between the bond from carbon to carbon, 1.53, and to chlorine, 1.75.
	LongestCarbonBond = 1.65
	// longestReach is more than any covalentReach.
	longestReach = 2.5
)

// covalentReach returns the distance under which atoms of two elements count as bonded, where their
// names do not say.
func covalentReach(a, b string) float64 {
	const betweenSmallAtoms, forEachLargeAtom = 1.8, 0.3
	reach := betweenSmallAtoms
	for _, element := range [2]string{a, b} {
		if isLarge(element) {
			reach += forEachLargeAtom
		}
	}
	return reach
}

func isLarge(element string) bool {
	switch element {
	case "", "C", "N", "O", "F":
		return false
	default:
		return true
	}
}

// elementByName returns the element of a protein's atom, or "" for hydrogens and massless sites.
//
// The name decides, because element columns are often missing or shifted: CA is carbon, and HG is
// hydrogen. The stated element, which may be empty, can only rule out one of two letters.
func elementByName(name, stated string) string {
	const oneLetterElements = "CNOSPFIB"
	name = strings.ToUpper(strings.TrimLeft(name, "0123456789"))
	for _, element := range []string{"SE", "CL", "BR"} {
		agrees := stated == "" || stated == element
		if agrees && strings.HasPrefix(name, element) {
			return element
		}
	}
	if name == "" || !strings.ContainsAny(name[:1], oneLetterElements) {
		return ""
	}
	return name[:1]
}
