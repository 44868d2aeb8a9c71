package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the remedy for an unknown name: the known one that is nearly the same, or else
// all of them.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "remove it"
	}
	name = strings.ToLower(name)
	distance := func(other string) int { return levenshtein.ComputeDistance(name, other) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })

	allowedTypos := 1 + len(nearest)/4
	if distance(nearest) <= allowedTypos {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(known, ", ")
}
