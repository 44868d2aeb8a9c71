package metrics

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/md"
)

// atomPattern matches [CHAIN:]RESIDUE[:NAME]. It takes a chain only where the rest would not match
// without one.
var atomPattern = regexp.MustCompile(`^(?:(\w+):)??(-?\d+[A-Za-z]?)(?::([^:\s]+))?$`)

// atomName is an atom as the user wrote it.
type atomName struct {
	text    string
	chain   string // or a segment; empty stands for any
	residue string // its number and insertion code
	atom    string
}

func parseAtomName(text string) (atomName, error) {
	parts := atomPattern.FindStringSubmatch(text)
	if parts == nil {
		return atomName{}, fmt.Errorf("%q does not name an atom; "+
			"write [CHAIN:]RESIDUE[:NAME], such as 24, A:24 or A:24:CB", text)
	}
	return atomName{text: text, chain: parts[1], residue: parts[2], atom: cmp.Or(parts[3], "CA")}, nil
}

func (n atomName) fits(r md.Residue) bool {
	if r.Number+r.Insertion != n.residue {
		return false
	}
	if n.chain == "" {
		return true
	}
	return n.chain == r.Chain || n.chain == r.Segment
}

// findResidue returns the one residue that the name fits.
func (n atomName) findResidue(t *md.Topology) (int, error) {
	found := -1
	for i, residue := range t.Residues {
		if !n.fits(residue) {
			continue
		}
		if found >= 0 {
			return 0, fmt.Errorf("%q could be %s or %s; put the chain first, as in A:%s",
				n.text, t.Residues[found], residue, n.residue)
		}
		found = i
	}
	if found < 0 {
		first, last := t.Residues[0], t.Residues[len(t.Residues)-1]
		return 0, fmt.Errorf("the protein has no residue %q; it runs from %s to %s", n.text, first, last)
	}
	return found, nil
}

func findAtom(t *md.Topology, text string) (int, error) {
	name, err := parseAtomName(text)
	if err != nil {
		return 0, err
	}
	residue, err := name.findResidue(t)
	if err != nil {
		return 0, err
	}
	atom := t.Find(residue, name.atom)
	if atom < 0 {
		return 0, fmt.Errorf("%s has no heavy atom %s; name one as the topology does",
			t.Residues[residue], name.atom)
	}
	return atom, nil
}

// findAtoms refuses an atom that is named twice.
func findAtoms(t *md.Topology, names []string) ([]int, error) {
	var atoms []int
	for _, name := range names {
		atom, err := findAtom(t, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(atoms, atom) {
			return nil, fmt.Errorf("%s is named twice; name different atoms", t.Describe(atom))
		}
		atoms = append(atoms, atom)
	}
	return atoms, nil
}

func describeAtoms(t *md.Topology, atoms []int) string {
	names := make([]string, len(atoms))
	for i, atom := range atoms {
		names[i] = t.Describe(atom)
	}
	return strings.Join(names, ", ")
}
