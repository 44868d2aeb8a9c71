package model

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// Conditioned holds what the paper's decoders share: the constant matrix that tells them the atoms
// apart, and what their output means.
type Conditioned struct {
	Conditioner string `json:"conditioner" oneof:"z_ref x_ref" doc:"the first frame's embedding, or its coordinates"`
	Output      string `json:"output" oneof:"absolute displacement" doc:"coordinates, as in the authors' code, or displacements from the first frame"`
}

// given returns a part's starting weights: the conditioner, and the fixed shift and scale of the output.
func (c Conditioned) given(part Part, in Inputs) (*train.Weights, error) {
	w, err := newWeights(part)
	if err != nil {
		return nil, err
	}
	d := in.Frames
	if w.Tensors["conditioner"] = in.Pool.Tensors["z_ref"]; c.Conditioner == "x_ref" {
		w.Set("conditioner", standardised(d, d.Reference), len(d.Atoms), 3)
	}
	origin, unit := absolute(d)
	if c.Output == "displacement" {
		origin, unit = d.Reference, 1
	}
	w.Set("origin", origin, len(origin), 1)
	w.Set("unit", []float32{float32(unit)})
	return w, nil
}

// inAngstrom undoes that shift and scale for a network's output [3·atoms, B].
func inAngstrom(n train.Net, out *Node, atoms []int) *Node {
	return Add(Mul(out, n.Fixed("unit")), rowsAt(n.Fixed("origin"), coordinateRows(atoms)))
}

// atomRows turns a per-atom network's output [3, atoms·B] into [3·atoms, B].
func atomRows(out *Node, batch int) *Node {
	return Reshape(Transpose(Reshape(out, 3, -1, batch), 0, 1), -1, batch)
}
