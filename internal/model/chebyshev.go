package model

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// operator is a graph's rescaled Laplacian S, applied to features [nodes, n].
type operator func(x *Node) *Node

// neighbourSum adds up the rows of x at each node's neighbours [k, nodes, 1].
// One neighbour at a time, neither it nor its gradient needs k copies of x at once.
func neighbourSum(x, neighbours *Node) *Node {
	nth := func(k int) *Node { return Reshape(Slice(neighbours, AxisElem(k)), -1, 1) }
	return withGradient(x, func(x *Node) *Node {
		sum := Gather(x, nth(0))
		for k := 1; k < dim(neighbours, 0); k++ {
			sum = Add(sum, Gather(x, nth(k)))
		}
		return sum
	}, func(v *Node) *Node {
		sum := ZerosLike(v)
		for k := range dim(neighbours, 0) {
			sum = ScatterSum(sum, nth(k), v, false, false)
		}
		return sum
	})
}

// meanOperator is minus the mean over a node's neighbours.
func meanOperator(neighbours *Node) operator {
	return func(x *Node) *Node { return MulScalar(neighbourSum(x, neighbours), -1/float64(dim(neighbours, 0))) }
}

// symmetricOperator is the normalised Laplacian with λmax = 2, as in PyTorch Geometric's ChebConv. Each
// edge's weight is the product of its two ends' scalings [nodes, 1], so none is needed for each edge.
func symmetricOperator(neighbours, scalings *Node) operator {
	return func(x *Node) *Node { return Mul(neighbourSum(Mul(x, scalings), neighbours), Neg(scalings)) }
}

// scalings returns 1/√degree for each node, or 0 for one that is nobody's neighbour.
func scalings(neighbours []int32, nodes int) []float64 {
	out := make([]float64, nodes)
	for _, j := range neighbours {
		out[j]++
	}
	for j, degree := range out {
		if degree > 0 {
			out[j] = 1 / math.Sqrt(degree)
		}
	}
	return out
}

// chebyshev is the graph convolution of Defferrard, Bresson and Vandergheynst (2016): a linear map of
// T₀ = x, T₁ = S x, and Tₘ = 2 S Tₘ₋₁ − Tₘ₋₂. The weight's rows are those of T₀, then T₁, and so on.
func chebyshev(n train.Net, s operator, x *Node, terms, width int, init train.Init) *Node {
	all := []*Node{x}
	for m := 1; m < terms; m++ {
		next := s(all[m-1])
		if m > 1 {
			next = Sub(MulScalar(next, 2), all[m-2])
		}
		all = append(all, next)
	}
	return affine(n, join(all...), n.Param("weight", init, terms*dim(x, 1), width), n.Param("bias", train.Fill(0), width))
}
