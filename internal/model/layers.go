package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

const normEpsilon = 1e-5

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

// batchNorm normalises the columns of x [rows, features], as PyTorch does. GoMLX's own layer keeps
// other running statistics.
func batchNorm(n train.Net, x *Node) *Node {
	const momentum = 0.1
	rows, features := float64(dim(x, 0)), dim(x, 1)
	runningMean, runningVariance := n.State("mean", train.Fill(0), features), n.State("variance", train.Fill(1), features)
	mean, variance := runningMean.NodeValue(x), runningVariance.NodeValue(x)
	var centred *Node
	if n.Training() {
		blend := func(old, now *Node, share float64) *Node {
			return Add(MulScalar(old, 1-momentum), MulScalar(StopGradient(now), share))
		}
		batchMean := ReduceMean(x, 0)
		centred = Sub(x, asRow(batchMean))
		batchVariance := ReduceMean(Square(centred), 0)
		runningMean.SetNodeValue(blend(mean, batchMean, momentum))
		runningVariance.SetNodeValue(blend(variance, batchVariance, momentum*rows/max(1, rows-1)))
		variance = batchVariance
	} else {
		centred = Sub(x, asRow(mean))
	}
	gain := Mul(n.Param("gain", train.Fill(1), features), Rsqrt(AddScalar(variance, normEpsilon)))
	return Add(Mul(centred, asRow(gain)), asRow(n.Param("shift", train.Fill(0), features)))
}

// layerNorm normalises each row of x [rows, features]. The fused layer has the fault that affine avoids.
func layerNorm(n train.Net, x *Node) *Node {
	gain, shift := n.Param("gain", train.Fill(1), dim(x, 1)), n.Param("shift", train.Fill(0), dim(x, 1))
	centred := Sub(x, ReduceAndKeep(x, ReduceMean, 1))
	scaled := Mul(centred, Rsqrt(AddScalar(ReduceAndKeep(Square(centred), ReduceMean, 1), normEpsilon)))
	return Add(Mul(scaled, asRow(gain)), asRow(shift))
}

// block is what follows each hidden linear layer of an MLP.
type block func(n train.Net, x *Node) *Node

func normThenRelu(n train.Net, x *Node) *Node      { return activation.Relu(batchNorm(n, x)) }
func reluThenNorm(n train.Net, x *Node) *Node      { return batchNorm(n, activation.Relu(x)) }
func reluThenLayerNorm(n train.Net, x *Node) *Node { return layerNorm(n, activation.Relu(x)) }

// MLP is the size of a multi-layer perceptron.
type MLP struct {
	Layers int `json:"layers" min:"2" max:"256" doc:"linear layers, the output layer among them"`
	Width  int `json:"width" min:"1" max:"16384" doc:"width of the hidden layers"`
}

// finish takes the output of the first linear layer [rows, width] through all that follows it.
func (m MLP) finish(n train.Net, x *Node, hidden block, outputs int) *Node {
	for layer := 1; layer < m.Layers; layer++ {
		width := m.Width
		if layer == m.Layers-1 {
			width = outputs
		}
		x = linear(n.In(fmt.Sprint("linear", layer)), hidden(n.In(fmt.Sprint("norm", layer-1)), x), width)
	}
	return x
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

func project(x, weight *Node) *Node {
	return DotGeneral(x, []int{x.Rank() - 1}, nil, weight, []int{0}, nil)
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
		if i/width%inputs == ones {
			return 0.3 * rng.NormFloat64()
		}
		return rng.NormFloat64() / math.Sqrt(float64(ones))
	}
	return Einsum("rbi,rio->rbo", x, n.Param("weight", init, dim(x, 0), inputs, width))
}
