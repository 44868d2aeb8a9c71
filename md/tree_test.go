package md

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestEveryNamedTorsionIsAFreeJoint(t *testing.T) {
	p, _, _ := exampleFrames(t, 1)
	free := p.Tree().Free()
	for _, torsion := range p.Torsions() {
		Equal(t, torsion.Kind.String()+" of "+p.Residues[torsion.Residue].String(), slices.Contains(free, torsion.Atoms), true)
	}
	Equal(t, "free joints, the last residue's carboxylate among them", len(free), len(p.Torsions())+1)
}

// Taking atoms away gives chain breaks, caps and loose pieces.
func TestTheTreePlacesEveryAtomOnceFromAtomsBeforeIt(t *testing.T) {
	whole, _, _ := exampleFrames(t, 1)
	rapid.Check(t, func(t *rapid.T) {
		gone := rapid.SliceOfN(rapid.IntRange(0, len(whole.Atoms)-1), 0, 30).Draw(t, "missing atoms")
		var topology Topology
		var x []float32
		for _, residue := range whole.Residues {
			first := len(topology.Atoms)
			for i := residue.First; i < residue.End; i++ {
				if atom := whole.Atoms[i]; !slices.Contains(gone, i) {
					atom.Residue = len(topology.Residues)
					topology.Atoms, x = append(topology.Atoms, atom), append(x, whole.Reference[3*i:3*i+3]...)
				}
			}
			if residue.First, residue.End = first, len(topology.Atoms); residue.End > first {
				topology.Residues = append(topology.Residues, residue)
			}
		}
		tree := NewProtein(topology, x).Tree()
		var placed []int
		for _, root := range tree.Roots {
			placed = append(placed, root[:]...)
		}
		for _, joint := range tree.Joints {
			for i, atom := range joint.Atoms {
				if slices.Contains(placed, atom) != (i < 3) || slices.Index(joint.Atoms[:], atom) != i {
					t.Fatalf("joint %v after %v", joint.Atoms, placed)
				}
			}
			placed = append(placed, joint.Atoms[3])
		}
		if len(placed) != len(topology.Atoms) {
			t.Fatalf("%d of %d atoms are placed", len(placed), len(topology.Atoms))
		}
	})
}
