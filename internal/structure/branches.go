package structure

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// branch is a part of a side chain that can swing as one about a pivot. Its first atom is bonded to
// the pivot.
type branch struct {
	pivot int
	atoms []int
}

// findBranches returns the branch of every free torsion in a side chain, the inner ones first.
func findBranches(p *md.Protein, tree *md.Tree) []branch {
	children := make([][]int, len(p.Atoms))
	for _, j := range tree.Joints {
		parent, child := j.Atoms[2], j.Atoms[3]
		children[parent] = append(children[parent], child)
	}
	var branches []branch
	for _, j := range tree.Joints {
		pivot, first := j.Atoms[1], j.Atoms[2]
		inBackbone := slices.Contains([]string{"N", "CA", "C"}, p.Atoms[first].Name)
		if !j.Free || inBackbone {
			continue
		}
		b := branch{pivot: pivot, atoms: withDescendants(first, children)}
		if !b.closesRing(p) {
			branches = append(branches, b)
		}
	}
	return branches
}

// withDescendants returns an atom and all that hang from it, breadth first.
func withDescendants(atom int, children [][]int) []int {
	atoms := []int{atom}
	for i := 0; i < len(atoms); i++ {
		atoms = append(atoms, children[atoms[i]]...)
	}
	return atoms
}

// closesRing reports whether the branch is bonded to its residue's N, as in proline, and so cannot swing.
func (b branch) closesRing(p *md.Protein) bool {
	nitrogen := p.Find(p.Atoms[b.pivot].Residue, "N")
	if nitrogen < 0 {
		return false
	}
	inBranch := func(atom int) bool { return slices.Contains(b.atoms, atom) }
	return slices.ContainsFunc(p.Bonded[nitrogen], inBranch)
}

// lean turns the branch towards the guide, by a damped least-squares rotation about its pivot.
func (b branch) lean(x []geom.Vec, guide []float32) {
	const (
		// With this many Å² for a radian², a turn of 4° costs as much as missing one atom by 0.3 Å.
		stiffness = 20
		// A guide that is more than this many Å off stands for another rotamer, and pulls less.
		reach = 0.7
	)
	pivot := x[b.pivot]
	inertia := [3]geom.Vec{{X: stiffness}, {Y: stiffness}, {Z: stiffness}}
	var torque geom.Vec
	for _, atom := range b.atoms {
		arm := x[atom].Sub(pivot)
		pull := geom.At(guide, atom).Sub(x[atom])
		weighted := arm.Scale(1 / (1 + pull.Dot(pull)/(reach*reach)))
		torque = torque.Add(weighted.Cross(pull))
		moment := arm.Dot(weighted)
		inertia[0] = inertia[0].Add(geom.Vec{X: moment}).Sub(weighted.Scale(arm.X))
		inertia[1] = inertia[1].Add(geom.Vec{Y: moment}).Sub(weighted.Scale(arm.Y))
		inertia[2] = inertia[2].Add(geom.Vec{Z: moment}).Sub(weighted.Scale(arm.Z))
	}
	// Cayley's form turns by twice this vector. It is an exact rotation, and needs no sine.
	half := halfSolution(&inertia, torque)
	for _, atom := range b.atoms {
		sideways := half.Cross(x[atom].Sub(pivot))
		inwards := half.Cross(sideways)
		x[atom] = x[atom].Add(sideways.Add(inwards).Scale(2 / (1 + half.Dot(half))))
	}
}

// halfSolution returns half the turn for which inertia × turn = torque, by Cramer's rule.
func halfSolution(inertia *[3]geom.Vec, torque geom.Vec) geom.Vec {
	cofactors := [3]geom.Vec{
		inertia[1].Cross(inertia[2]),
		inertia[2].Cross(inertia[0]),
		inertia[0].Cross(inertia[1]),
	}
	determinant := inertia[0].Dot(cofactors[0])
	numerators := geom.Vec{X: cofactors[0].Dot(torque), Y: cofactors[1].Dot(torque), Z: cofactors[2].Dot(torque)}
	return numerators.Scale(0.5 / determinant)
}
