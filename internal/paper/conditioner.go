package paper

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// Conditioned holds what the paper's decoders share: the constant matrix that tells them the atoms
// apart, and what their output means.
type Conditioned struct {
	Conditioner string `json:"conditioner" oneof:"z_ref x_ref" doc:"the first frame's embedding, or its coordinates"`
	Output      string `json:"output" oneof:"absolute displacement" doc:"coordinates, as in the authors' code, or displacements from the first frame"`
}

// conditioning is what a decoder's weights hold besides those that learn.
type conditioning struct {
	Conditioner model.Tensor `tensor:"conditioner"` // [A, n]
	// Coordinates are the network's output × Unit + Origin.
	Origin model.Tensor `tensor:"origin"` // [3·A, 1]
	Unit   model.Tensor `tensor:"unit"`
}

// startingWeights returns the weights that a decoder's training is given.
func (c Conditioned) startingWeights(decoder model.Decoder, in model.Inputs) (*train.Weights, error) {
	pooled, err := model.Read[model.Pooled](in.Pool)
	if err != nil {
		return nil, err
	}
	d := in.Frames
	conditioner := pooled.FirstEmbedding
	if c.Conditioner == "x_ref" {
		conditioner = model.NewTensor(nn.Standardised(d, d.Reference), len(d.Atoms), 3)
	}
	origin, unit := nn.Absolute(d)
	if c.Output == "displacement" {
		origin = d.Reference
		unit = 1
	}
	return model.NewWeights(decoder, conditioning{
		Conditioner: conditioner,
		Origin:      model.NewTensor(origin, len(origin), 1),
		Unit:        model.NewTensor([]float32{float32(unit)}),
	})
}

// task returns a decoder's training on the coordinates' error.
func (c Conditioned) task(decoder model.Decoder, in model.Inputs) (train.Task, error) {
	given, err := c.startingWeights(decoder, in)
	if err != nil {
		return train.Task{}, err
	}
	compare := func(got, want, _ *Node) *Node {
		return coordinateError(decoder, in.Frames.Protein, got, want)
	}
	return model.DecoderTask(decoder, given, in, compare), nil
}

// partial is a decoder whose training moves only some atoms.
type partial interface {
	movedAtoms(p *md.Protein) []int
	// decidedTorsions returns the range of the torsion kinds that those atoms decide.
	decidedTorsions() (first, last md.TorsionKind)
}

// coordinateError is the mean squared error over the atoms that a decoder's training moves.
func coordinateError(decoder model.Decoder, p *md.Protein, got, want *Node) *Node {
	difference := Sub(got, want)
	if some, ok := decoder.(partial); ok {
		difference = nn.RowsAt(difference, coordinateRows(some.movedAtoms(p)))
	}
	return nn.MeanSquare(difference)
}

// conditionerOf returns the conditioner [A, n] that a net was given.
func conditionerOf(n train.Net) *Node { return model.Fixed[conditioning](n).Conditioner.Node() }

// inAngstrom turns a network's output [3·atoms, B] into the coordinates of those atoms.
func inAngstrom(n train.Net, output *Node, atoms []int) *Node {
	fixed := model.Fixed[conditioning](n)
	scaled := Mul(output, fixed.Unit.Node())
	return Add(scaled, nn.RowsAt(fixed.Origin.Node(), coordinateRows(atoms)))
}

// coordinateRows returns the rows of some atoms in coordinates [3·A, B].
func coordinateRows(atoms []int) []int {
	rows := make([]int, 0, 3*len(atoms))
	for _, atom := range atoms {
		rows = append(rows, 3*atom, 3*atom+1, 3*atom+2)
	}
	return rows
}

// atomRows turns a per-atom network's output [3, atoms·B] into [3·atoms, B].
func atomRows(output *Node, batch int) *Node {
	byAxis := Reshape(output, 3, -1, batch)
	return Reshape(Transpose(byAxis, 0, 1), -1, batch)
}
