package model

import (
	"errors"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// assembler makes structures that have a latent's torsions and follow a decoder's guide. A chain built from
// torsions alone has every local shape right, but small errors add up along it. A guide has every atom near its
// place, but blurs rotamers. So the chain is bent onto the guide, and its side chains lean towards it.
type assembler struct {
	*md.Protein
	tree     *md.Tree
	measures linalg.Matrix
	origins  []float32
	at       []int     // of the free torsions in a latent
	window   []float64 // weights by distance along the chain
	anchors  [][]int   // the atoms of each residue that decide how it is moved
	branches []branch
}

func newAssembler(p *md.Protein, w *train.Weights, window float64) (*assembler, error) {
	measures, err1 := w.Floats("joints")
	origins, err2 := w.Floats("origins")
	layout, err3 := LayoutOf(w)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	a := &assembler{Protein: p, tree: p.Tree(), measures: linalg.Of(measures, jointMeasures), origins: origins, at: layout.Torsions}
	if a.measures.Rows != len(a.tree.Joints)+2*len(a.tree.Roots) || len(a.at) != len(a.tree.Free()) {
		return nil, errors.New("the weights do not match the model: they are for a protein with other bonds")
	}
	for away := 0.0; away <= max(1, 2.5*window); away++ {
		a.window = append(a.window, math.Exp(-away*away/(2*window*window)))
	}
	for r, residue := range p.Residues {
		anchors := []int{p.Find(r, "N"), p.Find(r, "CA"), p.Find(r, "C"), p.Find(r, "O"), p.Find(r, "CB")}
		if anchors = slices.DeleteFunc(anchors, func(atom int) bool { return atom < 0 }); len(anchors) == 0 {
			anchors = []int{residue.First}
		}
		a.anchors = append(a.anchors, anchors)
	}
	a.branches = findBranches(p, a.tree)
	return a, nil
}

// assemble replaces a guide with the structure.
func (a *assembler) assemble(guide, latent []float32) {
	x := buildChain(a.tree, a.measures, func(i int) float32 { return latent[a.at[i]] + a.origins[i] })
	a.bend(x, guide)
	for _, b := range a.branches {
		b.lean(x, guide)
	}
	for i, p := range x {
		geom.Set(guide, i, p)
	}
}

func (a *assembler) linked(r, other int) bool {
	return other >= 0 && other < len(a.Residues) && a.tree.Stretch[other] == a.tree.Stretch[r]
}

// bend moves each residue as its neighbourhood in the chain must move to lie on the guide (moving least squares).
func (a *assembler) bend(x []geom.Vec, guide []float32) {
	own, motions := make([]geom.Moments, len(a.Residues)), make([]geom.Motion, len(a.Residues))
	for r, atoms := range a.anchors {
		for _, atom := range atoms {
			own[r].Add(x[atom], geom.At(guide, atom))
		}
	}
	for r := range motions {
		var near geom.Moments
		for other := r - len(a.window) + 1; other < r+len(a.window); other++ {
			if a.linked(r, other) {
				near.Merge(&own[other], a.window[max(other-r, r-other)])
			}
		}
		motions[r] = near.Fit()
	}
	for i, atom := range a.Atoms {
		r, side := atom.Residue, 0
		switch atom.Name { // a peptide bond shares the strain between its residues
		case "N":
			side = -1
		case "C", "O":
			side = 1
		}
		moved := motions[r].Apply(x[i])
		if side != 0 && a.linked(r, r+side) {
			moved = moved.Scale(2.0 / 3).Add(motions[r+side].Apply(x[i]).Scale(1.0 / 3))
		}
		x[i] = moved
	}
}

// branch is a part of a side chain that can swing as one about a pivot. Its first atom is bonded to the pivot.
type branch struct {
	pivot int
	atoms []int
}

// findBranches returns those of every free torsion in a side chain, the inner ones first.
func findBranches(p *md.Protein, tree *md.Tree) (all []branch) {
	children := make([][]int, len(p.Atoms))
	for _, j := range tree.Joints {
		children[j.Atoms[2]] = append(children[j.Atoms[2]], j.Atoms[3])
	}
	for _, j := range tree.Joints {
		b := branch{j.Atoms[1], []int{j.Atoms[2]}}
		if !j.Free || slices.Contains([]string{"N", "CA", "C"}, p.Atoms[b.atoms[0]].Name) {
			continue
		}
		for i := 0; i < len(b.atoms); i++ {
			b.atoms = append(b.atoms, children[b.atoms[i]]...)
		}
		if n := p.Find(p.Atoms[b.pivot].Residue, "N"); n < 0 || !slices.ContainsFunc(p.Bonded[n], func(atom int) bool { return slices.Contains(b.atoms, atom) }) {
			all = append(all, b) // proline's ring holds its branches
		}
	}
	return all
}

// lean turns the branch towards the guide, by a damped least-squares rotation about its pivot.
func (b branch) lean(x []geom.Vec, guide []float32) {
	const (
		stiffness = 20  // Å² for a radian²: a turn of 4° costs as much as missing one atom by 0.3 Å
		reach     = 0.7 // Å; a guide that is further off stands for another rotamer, and pulls less
	)
	pivot, inertia := x[b.pivot], [3]geom.Vec{{X: stiffness}, {Y: stiffness}, {Z: stiffness}}
	var torque geom.Vec
	for _, atom := range b.atoms {
		arm, pull := x[atom].Sub(pivot), geom.At(guide, atom).Sub(x[atom])
		weighted := arm.Scale(1 / (1 + pull.Dot(pull)/(reach*reach)))
		torque = torque.Add(weighted.Cross(pull))
		inertia[0] = inertia[0].Add(geom.Vec{X: arm.Dot(weighted)}).Sub(weighted.Scale(arm.X))
		inertia[1] = inertia[1].Add(geom.Vec{Y: arm.Dot(weighted)}).Sub(weighted.Scale(arm.Y))
		inertia[2] = inertia[2].Add(geom.Vec{Z: arm.Dot(weighted)}).Sub(weighted.Scale(arm.Z))
	}
	cofactors := [3]geom.Vec{inertia[1].Cross(inertia[2]), inertia[2].Cross(inertia[0]), inertia[0].Cross(inertia[1])}
	half := geom.Vec{X: cofactors[0].Dot(torque), Y: cofactors[1].Dot(torque), Z: cofactors[2].Dot(torque)}.Scale(0.5 / inertia[0].Dot(cofactors[0]))
	for _, atom := range b.atoms { // Cayley's form is an exact rotation, with no sine to take
		side := half.Cross(x[atom].Sub(pivot))
		x[atom] = x[atom].Add(side.Add(half.Cross(side)).Scale(2 / (1 + half.Dot(half))))
	}
}
