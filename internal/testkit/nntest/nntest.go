// Package nntest holds what the tests of networks share: graphs in float64, PyTorch's weights in our
// shapes, and a check of gradients.
package nntest

import (
	"cmp"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

// Double returns nested numbers as a float64 tensor.
func Double(values any, dims ...int) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(Flat(values), dims...)
}

// Call is what a function is evaluated on.
type Call struct {
	Weights  *train.Weights // may be nil
	Training bool
	Inputs   []*tensors.Tensor
}

// On returns the call of a function that has no weights.
func On(inputs ...*tensors.Tensor) Call { return Call{Inputs: inputs} }

// Evaluate returns the function's outputs.
func (c Call) Evaluate(t testing.TB, f train.Function) []any {
	t.Helper()
	outputs, _ := c.EvaluateWithWeights(t, f)
	return outputs
}

// EvaluateWithWeights also returns the weights as the function left them.
func (c Call) EvaluateWithWeights(t testing.TB, f train.Function) (outputs []any, after *train.Weights) {
	t.Helper()
	m := Must(train.Open(Device(), cmp.Or(c.Weights, train.NewWeights())))(t)
	defer m.Close()
	compile := m.Compile
	if c.Training {
		compile = m.CompileTraining
	}
	for _, output := range Must(compile(f).Call(c.Inputs...))(t) {
		outputs = append(outputs, output.Value())
	}
	return outputs, Must(m.Weights())(t)
}

// Gradients returns the loss's gradient for each named weight.
func Gradients(n train.Net, w *train.Weights, loss *graph.Node, names ...string) []*graph.Node {
	weights := make([]*graph.Node, len(names))
	for i, name := range names {
		weights[i] = n.Param(name, nil, w.Tensors[name].Shape().Dimensions...)
	}
	return autodiff.Gradient(loss, weights...)
}

// TorchLayer is a layer in a file of golden values. PyTorch keeps its weights as [out][in], those of a
// graph convolution as [term][out][in], and those of an image convolution as [out][in][tap].
type TorchLayer struct {
	Weight     any
	Bias       []float64
	GradWeight any `json:"grad_weight"`
	GradBias   any `json:"grad_bias"`
}

// Put adds the layer to weights. At least one of terms and taps is 1.
func (l TorchLayer) Put(w *train.Weights, prefix string, terms, taps int) {
	w.Tensors[prefix+"weight"] = l.Rearranged(l.Weight, terms, taps)
	w.Tensors[prefix+"bias"] = Double(l.Bias, len(l.Bias))
}

// Rearranged returns the layer's weights, or their gradient, as [terms·taps·in, out].
func (l TorchLayer) Rearranged(weight any, terms, taps int) *tensors.Tensor {
	from := Flat(weight)
	outputs := len(l.Bias)
	inputs := len(from) / (terms * outputs * taps)
	to := make([]float64, len(from))
	for i, value := range from {
		tap := i % taps
		in := i / taps % inputs
		out := i / (taps * inputs) % outputs
		term := i / (taps * inputs * outputs)
		row := (term+tap)*inputs + in
		to[row*outputs+out] = value
	}
	return Double(to, len(to)/outputs, outputs)
}

// GraphOf finds each atom's k neighbours in some frames, and compares them with the wanted ones. It
// returns the column of edges, for training, and the nodes' scalings.
func GraphOf(t testing.TB, frames [][][]float64, k int, want any) (edges, scalings *tensors.Tensor) {
	atoms := len(frames[0])
	nodes := len(frames) * atoms
	neighbours := make([]int32, k*nodes)
	var withinFrames []int32
	for f, x := range frames {
		found := geom.Nearest(linalg.Convert[float32](Flat(x)), k)
		withinFrames = append(withinFrames, found...)
		first := f * atoms
		for i, neighbour := range found {
			atom, rank := i/k, i%k
			neighbours[rank*nodes+first+atom] = int32(first) + neighbour
		}
	}
	Equal(t, "neighbours", Flat(withinFrames), Flat(want))
	column := nn.WithReverse(neighbours, nodes)
	return nn.Tensor(column, len(column), 1), Double(nn.Scalings(neighbours, nodes), nodes, 1)
}
