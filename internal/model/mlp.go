package model

import (
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/train"
)

const normEpsilon = 1e-5

// batchNorm normalises a matrix along an axis, as PyTorch does. GoMLX's own layer keeps other running statistics.
func batchNorm(n train.Net, x *Node, axis int) *Node {
	centred, gain, shift := batchStatistics(n, x, axis)
	return Add(Mul(centred, InsertAxes(gain, axis)), InsertAxes(shift, axis))
}

// batchStatistics returns batchNorm's result in pieces: centred × gain + shift.
func batchStatistics(n train.Net, x *Node, axis int) (centred, gain, shift *Node) {
	const momentum = 0.1
	rows, features := float64(dim(x, axis)), dim(x, 1-axis)
	runningMean, runningVariance := n.State("mean", train.Fill(0), features), n.State("variance", train.Fill(1), features)
	mean, variance := runningMean.NodeValue(x), runningVariance.NodeValue(x)
	if n.Training() {
		blend := func(old, now *Node, share float64) *Node {
			return Add(MulScalar(old, 1-momentum), MulScalar(StopGradient(now), share))
		}
		batchMean := ReduceMean(x, axis)
		centred = Add(x, InsertAxes(Neg(batchMean), axis))
		batchVariance := ReduceMean(Square(centred), axis)
		runningMean.SetNodeValue(blend(mean, batchMean, momentum))
		runningVariance.SetNodeValue(blend(variance, batchVariance, momentum*rows/max(1, rows-1)))
		variance = batchVariance
	} else {
		centred = Sub(x, InsertAxes(mean, axis))
	}
	gain = Mul(n.Param("gain", train.Fill(1), features), Rsqrt(AddScalar(variance, normEpsilon)))
	return centred, gain, n.Param("shift", train.Fill(0), features)
}

// block is what follows each hidden linear layer of an MLP, on x [features, rows]. It leaves a last gain
// and shift, if it has them, to be folded into the next layer's weights: that saves passes over x.
type block func(n train.Net, x *Node) (y, gain, shift *Node)

func normThenRelu(n train.Net, x *Node) (y, gain, shift *Node) {
	return activation.Relu(batchNorm(n, x, 1)), nil, nil
}

func reluThenNorm(n train.Net, x *Node) (y, gain, shift *Node) {
	return batchStatistics(n, activation.Relu(x), 1)
}

// reluThenLayerNorm avoids the fused layer, which has the fault that affine avoids.
func reluThenLayerNorm(n train.Net, x *Node) (y, gain, shift *Node) {
	x = activation.Relu(x)
	centred := Sub(x, ReduceAndKeep(x, ReduceMean, 0))
	y = Mul(centred, Rsqrt(AddScalar(ReduceAndKeep(Square(centred), ReduceMean, 0), normEpsilon)))
	return y, n.Param("gain", train.Fill(1), dim(x, 0)), n.Param("shift", train.Fill(0), dim(x, 0))
}

// MLP is the size of a multi-layer perceptron.
type MLP struct {
	Layers int `json:"layers" min:"2" max:"256" doc:"linear layers, the output layer among them"`
	Width  int `json:"width" min:"1" max:"16384" doc:"width of the hidden layers"`
}

// finish takes the output of the first linear layer [rows, width] through all that follows it, to [outputs, rows].
// With the rows last, neither gradient of a layer needs a large matrix transposed.
func (m MLP) finish(n train.Net, x *Node, hidden block, outputs int) *Node {
	x = Transpose(x, 0, 1)
	for layer := 1; layer < m.Layers; layer++ {
		width := m.Width
		if layer == m.Layers-1 {
			width = outputs
		}
		y, gain, shift := hidden(n.In(fmt.Sprint("norm", layer-1)), x)
		own, init := n.In(fmt.Sprint("linear", layer)), train.Uniform(1/math.Sqrt(float64(m.Width)))
		weight, bias := own.Param("weight", init, m.Width, width), own.Param("bias", init, width)
		if gain != nil {
			weight, bias = Mul(weight, InsertAxes(gain, 1)), Add(bias, ReduceSum(Mul(weight, InsertAxes(shift, 1)), 0))
		}
		product := withGradient(y, func(y *Node) *Node { return Einsum("oi,in->on", Transpose(weight, 0, 1), y) },
			func(v *Node) *Node { return Einsum("io,on->in", weight, v) })
		x = Add(product, InsertAxes(bias, 1))
	}
	return x
}
