package md

import (
	"fmt"
	"slices"
)

// synonyms are names that different programs give to one atom.
var synonyms = [][]string{
	{"O", "OT1", "OC1", "O1"},
	{"OXT", "OT2", "OC2", "O2"},
}

// Match returns, for each of the topology's atoms, the position of the same atom in another.
// Residues match by order, and atoms within them by name. The other may have more atoms.
func (t *Topology) Match(other *Topology) ([]int, error) {
	if len(other.Residues) != len(t.Residues) {
		return nil, fmt.Errorf("it has %d protein residues, not %d", len(other.Residues), len(t.Residues))
	}
	positions, taken := make([]int, len(t.Atoms)), make([]bool, len(other.Atoms))
	for i, atom := range t.Atoms {
		here, there := t.Residues[atom.Residue], other.Residues[atom.Residue]
		if StandardName(here.Name) != StandardName(there.Name) && (!isCap(here.Name) || !isCap(there.Name)) {
			return nil, fmt.Errorf("its residue %d is %s, not %s", atom.Residue+1, there, here)
		}
		at := other.Find(atom.Residue, namesFor(atom.Name, here.Name)...)
		if at < 0 || taken[at] {
			return nil, fmt.Errorf("it lacks the atom %s", t.Describe(i))
		}
		positions[i], taken[at] = at, true
	}
	return positions, nil
}

func namesFor(atom, residue string) []string {
	groups := synonyms
	switch StandardName(residue) {
	case "ILE":
		groups = append([][]string{{"CD1", "CD"}}, groups...)
	case "NME", "NMA":
		groups = [][]string{{"C", "CH3", "CA"}}
	}
	for _, group := range groups {
		if slices.Contains(group, atom) {
			return append([]string{atom}, group...)
		}
	}
	return []string{atom}
}
