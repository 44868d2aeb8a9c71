package md

import (
	"fmt"

	"github.com/ldfpg/ldfpg/internal/chemistry"
)

// Match returns, for each of the topology's atoms, the position of the same atom in another.
// Residues match by order, and atoms within them by name. The other may have more atoms.
func (t *Topology) Match(other *Topology) ([]int, error) {
	if len(other.Residues) != len(t.Residues) {
		return nil, fmt.Errorf("it has %d protein residues, not %d",
			len(other.Residues), len(t.Residues))
	}
	positions := make([]int, len(t.Atoms))
	taken := make([]bool, len(other.Atoms))
	for i, atom := range t.Atoms {
		here, there := t.Residues[atom.Residue], other.Residues[atom.Residue]
		if !sameKind(here, there) {
			return nil, fmt.Errorf("its residue %d is %s, not %s", atom.Residue+1, there, here)
		}
		position := other.Find(atom.Residue, t.chemistry().NamesFor(i)...)
		if position < 0 || taken[position] {
			return nil, fmt.Errorf("it lacks the atom %s", t.Describe(i))
		}
		positions[i] = position
		taken[position] = true
	}
	return positions, nil
}

// sameKind reports whether two residues are the same amino acid, or are both caps.
func sameKind(a, b Residue) bool {
	bothCaps := chemistry.IsCap(a.Name) && chemistry.IsCap(b.Name)
	return bothCaps || StandardName(a.Name) == StandardName(b.Name)
}
