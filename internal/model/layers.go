package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/nn"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

func dim(x *Node, axis int) int { return x.Shape().Dim(axis) }

// linear maps the last axis of x to width numbers. Its starting values are PyTorch's.
func linear(n train.Net, x *Node, width int) *Node {
	init := train.Uniform(1 / math.Sqrt(float64(dim(x, -1))))
	return affine(n, x, n.Param("weight", init, dim(x, -1), width), n.Param("bias", init, width))
}

// affine avoids the fused layer's gradient for the bias, and for many rows. On the CPU those are summed in
// an order that depends on the free cores, and a resumed training would not end like an unbroken one.
func affine(n train.Net, x, weight, bias *Node) *Node {
	if !n.Training() {
		return nn.Dense(x, weight, bias, compute.DenseLayoutInputOutputs)
	}
	const splitRows = 512
	product := project(x, weight)
	if x.Shape().Size()/dim(x, -1) < splitRows {
		product = nn.Dense(x, weight, nil, compute.DenseLayoutInputOutputs)
	}
	return Add(product, ExpandLeftToRank(bias, x.Rank()))
}

// splitLinear is a linear layer on the joined parts [..., n], applied to each part apart, so that one
// which is the same for many rows is never copied. The caller adds up the results.
func splitLinear(n train.Net, width int, parts ...*Node) []*Node {
	inputs := 0
	for _, part := range parts {
		inputs += dim(part, -1)
	}
	init, out := train.Uniform(1/math.Sqrt(float64(inputs))), make([]*Node, len(parts))
	for i, part := range parts {
		out[i] = project(part, n.Param(fmt.Sprint("weight", i), init, dim(part, -1), width))
	}
	out[0] = Add(out[0], ExpandLeftToRank(n.Param("bias", init, width), out[0].Rank()))
	return out
}

// withGradient returns f(x), and has back give x's gradient from that of the result. The graph for GoMLX's own
// gradient of x is still built, but nothing uses it and it never runs.
func withGradient(x *Node, f, back func(*Node) *Node) *Node {
	var arriving *Node
	y := f(IdentityWithCustomGradient(x, func(_, _ *Node) *Node { return back(arriving) }))
	return IdentityWithCustomGradient(y, func(_, v *Node) *Node {
		arriving = v
		return v
	})
}

// project maps the last axis of x. The CPU backend transposes both sides of a product whose left side does
// not end in the summed axis, so the weight's gradient is written to transpose only the result's.
func project(x, weight *Node) *Node {
	return withGradient(weight, func(weight *Node) *Node { return DotGeneral(x, []int{x.Rank() - 1}, nil, weight, []int{0}, nil) },
		func(v *Node) *Node {
			return Transpose(Einsum("on,ni->oi", Transpose(Reshape(v, -1, dim(weight, 1)), 0, 1), Reshape(x, -1, dim(weight, 0))), 0, 1)
		})
}

// toRows maps each residue's x [R, B, n] by its weights [R, outputs, n] to [R, outputs, B]. As in project, the
// gradient is written so that the weights need no transposing.
func toRows(x, weight *Node) *Node {
	return withGradient(x, func(x *Node) *Node { return Einsum("roi,rbi->rob", weight, x) },
		func(v *Node) *Node { return Einsum("rbo,roi->rbi", Transpose(v, 1, 2), weight) })
}

// asRow gives x a leading axis of one, to broadcast along.
func asRow(x *Node) *Node { return InsertAxes(x, 0) }

// rowsAt returns the rows of x at fixed positions.
func rowsAt(x *Node, positions []int) *Node {
	return Gather(x, ConstTensor(x.Graph(), tensor(linalg.Convert[int32](positions), len(positions), 1)))
}

// meanSquare sums the rows first: the order of a sum over everything at once depends on the free cores too.
func meanSquare(x *Node) *Node { return ReduceAllMean(ReduceMean(Square(x), 0)) }

// scalarAt returns one element of a vector.
func scalarAt(x *Node, i int) *Node { return Reshape(Slice(x, AxisElem(i))) }

// join concatenates along the last axis.
func join(parts ...*Node) *Node { return Concatenate(parts, -1) }

// byResidue turns latents [B, D] into [R, B, D/R], the layout in which each residue can have weights of its own.
func byResidue(x *Node, residues int) *Node {
	return Transpose(Reshape(x, dim(x, 0), residues, -1), 0, 1)
}

// withNeighbours returns h [R, B, n] of the residue before, the residue itself and the one after.
func withNeighbours(h *Node) []*Node {
	residues := dim(h, 0)
	edge := BroadcastToDims(ScalarZero(h.Graph(), h.DType()), 1, dim(h, 1), dim(h, 2))
	padded := Concatenate([]*Node{edge, h, edge}, 0)
	return []*Node{Slice(padded, AxisRange(0, residues)), h, Slice(padded, AxisRange(2, residues+2))}
}

// tile is the width that the CPU's matrix kernels work in. Other widths take a much slower path.
const tile = 16

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// withBias joins parts [R, B, n] and a column of ones, which makes a bias a part of the matrix product.
// Zeros fill up the last tile. It returns the position of the ones too.
func withBias(parts ...*Node) (x *Node, ones int) {
	for _, part := range parts {
		ones += dim(part, 2)
	}
	tail := make([]float64, roundUp(ones+1, tile)-ones)
	tail[0] = 1
	like := parts[0]
	return join(append(parts, BroadcastToDims(ConstAs(like, [][][]float64{{tail}}), dim(like, 0), dim(like, 1), len(tail)))...), ones
}

// perResidue maps the joined parts [R, B, n] to [R, B, width], with weights and a bias for each residue.
func perResidue(n train.Net, width int, parts ...*Node) *Node {
	x, ones := withBias(parts...)
	inputs := dim(x, 2)
	init := func(rng *rand.Rand, i int) float64 {
		if i%inputs == ones {
			return 0.3 * rng.NormFloat64()
		}
		return rng.NormFloat64() / math.Sqrt(float64(ones))
	}
	return Einsum("rbi,roi->rbo", x, n.Param("weight", init, dim(x, 0), width, inputs))
}
