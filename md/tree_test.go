package md

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestEveryNamedTorsionIsAFreeJoint(t *testing.T) {
	p := openExample(t, 1).Protein
	free := p.Tree().Free()
	for _, torsion := range p.Torsions() {
		name := fmt.Sprintf("%s of %s", torsion.Kind, p.Residues[torsion.Residue])
		Equal(t, name, slices.Contains(free, torsion.Atoms), true)
	}
	// The last residue's carboxylate turns too, and has no name.
	Equal(t, "free joints", len(free), len(p.Torsions())+1)
}

// withoutAtoms returns a protein that lacks some atoms, and so has breaks, caps and loose pieces.
func withoutAtoms(p *Protein, gone []int) *Protein {
	var topology Topology
	var x []float32
	for i, atom := range p.Atoms {
		if !slices.Contains(gone, i) {
			topology.listing().Add(atom, p.Residues[atom.Residue])
			x = append(x, p.Reference[3*i:3*i+3]...)
		}
	}
	return NewProtein(topology, x)
}

func TestTheTreePlacesEveryAtomOnceFromAtomsBeforeIt(t *testing.T) {
	whole := openExample(t, 1).Protein
	anyAtom := rapid.IntRange(0, len(whole.Atoms)-1)
	Property(t, func(t *rapid.T) {
		p := withoutAtoms(whole, rapid.SliceOfN(anyAtom, 0, 30).Draw(t, "missing atoms"))
		tree := p.Tree()
		var placed []int
		for _, root := range tree.Roots {
			placed = append(placed, root[:]...)
		}
		for _, joint := range tree.Joints {
			for i, atom := range joint.Atoms {
				mustBePlaced := i < 3
				repeated := slices.Contains(joint.Atoms[:i], atom)
				if slices.Contains(placed, atom) != mustBePlaced || repeated {
					t.Fatalf("joint %v after %v", joint.Atoms, placed)
				}
			}
			placed = append(placed, joint.Atoms[3])
		}
		Equal(t, "placed atoms", len(placed), len(p.Atoms))
	})
}
