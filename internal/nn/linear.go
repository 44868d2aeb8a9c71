package nn

import (
	"fmt"
	"math"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	fused "github.com/gomlx/gomlx/ml/nn"

	"github.com/ldfpg/ldfpg/train"
)

// UsualInit returns PyTorch's starting values for a linear layer with that many inputs.
func UsualInit(inputs int) train.Init { return train.Uniform(1 / math.Sqrt(float64(inputs))) }

// Linear maps the last axis of x to width numbers.
func Linear(n train.Net, x *Node, width int) *Node {
	inputs := Dim(x, -1)
	weight := n.Param("weight", UsualInit(inputs), inputs, width)
	bias := n.Param("bias", UsualInit(inputs), width)
	return affine(n, x, weight, bias)
}

// affine returns x·weight + bias.
//
// In training it avoids the fused layer's gradient for the bias, and for many rows. The CPU sums
// those in an order that depends on the free cores, so a resumed training would not end like an
// unbroken one.
func affine(n train.Net, x, weight, bias *Node) *Node {
	if !n.Training() {
		return fused.Dense(x, weight, bias, compute.DenseLayoutInputOutputs)
	}
	const manyRows = 512
	rows := x.Shape().Size() / Dim(x, -1)
	product := Project(x, weight)
	if rows < manyRows {
		product = fused.Dense(x, weight, nil, compute.DenseLayoutInputOutputs)
	}
	return Add(product, ExpandLeftToRank(bias, x.Rank()))
}

// SplitLinear is a linear layer on the joined parts [..., n]. It returns one term for each part, for
// the caller to add up, so that a part which is the same for many rows is never copied.
func SplitLinear(n train.Net, width int, parts ...*Node) []*Node {
	inputs := 0
	for _, part := range parts {
		inputs += Dim(part, -1)
	}
	terms := make([]*Node, len(parts))
	for i, part := range parts {
		weight := n.Param(fmt.Sprint("weight", i), UsualInit(inputs), Dim(part, -1), width)
		terms[i] = Project(part, weight)
	}
	bias := n.Param("bias", UsualInit(inputs), width)
	terms[0] = Add(terms[0], ExpandLeftToRank(bias, terms[0].Rank()))
	return terms
}

// Project maps the last axis of x by weights [inputs, outputs].
//
// The CPU backend transposes both sides of a product whose left side does not end in the summed
// axis. So the weights' gradient is written to transpose only the result's gradient.
func Project(x, weight *Node) *Node {
	forward := func(weight *Node) *Node {
		return DotGeneral(x, []int{x.Rank() - 1}, nil, weight, []int{0}, nil)
	}
	back := func(gradient *Node) *Node {
		byOutput := Transpose(Reshape(gradient, -1, Dim(weight, 1)), 0, 1)
		rows := Reshape(x, -1, Dim(weight, 0))
		return Transpose(Einsum("on,ni->oi", byOutput, rows), 0, 1)
	}
	return WithGradient(weight, forward, back)
}
