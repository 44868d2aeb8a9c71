package structure

import (
	"errors"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Blueprint says how a latent becomes a chain.
type Blueprint struct {
	// Joints is what MeasureJoints returned.
	Joints linalg.Matrix
	// Torsions has the position in a latent of each free torsion, and Origins the angle in radians
	// that it is counted from.
	Torsions []int
	Origins  []float32
	// Window is the number of residues over which the chain is bent.
	Window float64
}

// Assembler makes structures that have a latent's torsions and follow a decoder's guide. It is safe
// for concurrent use.
//
// A chain built from torsions alone has every local shape right, but small errors add up along it. A
// guide has every atom near its place, but blurs rotamers. So the chain is bent onto the guide, and
// its side chains lean towards it.
type Assembler struct {
	protein   *md.Protein
	tree      *md.Tree
	blueprint Blueprint
	weights   []float64 // by distance along the chain
	anchors   [][]int   // the atoms of each residue that decide how it is moved
	branches  []branch
}

// NewAssembler refuses a blueprint that was made for another protein.
func NewAssembler(p *md.Protein, blueprint Blueprint) (*Assembler, error) {
	tree := p.Tree()
	sameJoints := blueprint.Joints.Rows == len(tree.Joints)+2*len(tree.Roots)
	sameTorsions := len(blueprint.Torsions) == len(tree.Free())
	if !sameJoints || !sameTorsions {
		return nil, errors.New("the weights do not match the model: they are for a protein with other bonds")
	}
	a := &Assembler{
		protein:   p,
		tree:      tree,
		blueprint: blueprint,
		weights:   gaussianWindow(blueprint.Window),
		branches:  findBranches(p, tree),
	}
	for residue := range p.Residues {
		a.anchors = append(a.anchors, anchorsOf(p, residue))
	}
	return a, nil
}

// gaussianWindow returns the weights at the distances 0, 1 and so on, up to 2.5 deviations.
func gaussianWindow(deviation float64) []float64 {
	var weights []float64
	for away := 0.0; away <= max(1, 2.5*deviation); away++ {
		weights = append(weights, math.Exp(-away*away/(2*deviation*deviation)))
	}
	return weights
}

// anchorsOf returns a residue's backbone and CB or, if it has none of those, its first atom.
func anchorsOf(p *md.Protein, residue int) []int {
	var anchors []int
	for _, name := range []string{"N", "CA", "C", "O", "CB"} {
		if atom := p.Find(residue, name); atom >= 0 {
			anchors = append(anchors, atom)
		}
	}
	if len(anchors) == 0 {
		return []int{p.Residues[residue].First}
	}
	return anchors
}

// Assemble replaces a guide with the structure.
func (a *Assembler) Assemble(guide, latent []float32) {
	x := buildChain(a.tree, a.blueprint.Joints, func(i int) float32 {
		return latent[a.blueprint.Torsions[i]] + a.blueprint.Origins[i]
	})
	a.bend(x, guide)
	for _, b := range a.branches {
		b.lean(x, guide)
	}
	for atom, point := range x {
		geom.Set(guide, atom, point)
	}
}

// linked reports whether another residue exists, and lies in the same unbroken stretch of chain.
func (a *Assembler) linked(residue, other int) bool {
	exists := other >= 0 && other < len(a.protein.Residues)
	return exists && a.tree.Stretch[other] == a.tree.Stretch[residue]
}

// bend moves the chain onto the guide.
func (a *Assembler) bend(x []geom.Vec, guide []float32) {
	motions := a.fitMotions(x, guide)
	for i, atom := range a.protein.Atoms {
		moved := motions[atom.Residue].Apply(x[i])
		// The atoms of a peptide bond share the strain between its two residues.
		partner := peptidePartner(atom)
		if partner != atom.Residue && a.linked(atom.Residue, partner) {
			withPartner := motions[partner].Apply(x[i])
			moved = moved.Scale(2.0 / 3).Add(withPartner.Scale(1.0 / 3))
		}
		x[i] = moved
	}
}

// peptidePartner returns the residue across an atom's peptide bond, or its own if it is in none.
func peptidePartner(atom md.Atom) int {
	switch atom.Name {
	case "N":
		return atom.Residue - 1
	case "C", "O":
		return atom.Residue + 1
	}
	return atom.Residue
}

// fitMotions returns, for each residue, the rigid motion that best lays its neighbourhood in the chain
// on the guide. This is the method of moving least squares.
func (a *Assembler) fitMotions(x []geom.Vec, guide []float32) []geom.Motion {
	own := make([]geom.Moments, len(a.anchors))
	for residue, atoms := range a.anchors {
		for _, atom := range atoms {
			own[residue].Add(x[atom], geom.At(guide, atom))
		}
	}
	reach := len(a.weights) - 1
	motions := make([]geom.Motion, len(own))
	for residue := range motions {
		var near geom.Moments
		for other := residue - reach; other <= residue+reach; other++ {
			if a.linked(residue, other) {
				away := max(other-residue, residue-other)
				near.Merge(&own[other], a.weights[away])
			}
		}
		motions[residue] = near.Fit()
	}
	return motions
}
