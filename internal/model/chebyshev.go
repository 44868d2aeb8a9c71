package model

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// operator is a graph's rescaled Laplacian S, applied to features [nodes, n].
type operator func(x *Node) *Node

// neighbourSum adds up the rows of x at each node's neighbours [k, nodes, 1].
func neighbourSum(x, neighbours *Node) *Node { return ReduceSum(Gather(x, neighbours), 0) }

// meanOperator is minus the mean over a node's neighbours.
func meanOperator(neighbours *Node) operator {
	return func(x *Node) *Node { return MulScalar(neighbourSum(x, neighbours), -1/float64(dim(neighbours, 0))) }
}

// chebyshev is the graph convolution of Defferrard, Bresson and Vandergheynst (2016): a linear map of
// T₀ = x, T₁ = S x, and Tₘ = 2 S Tₘ₋₁ − Tₘ₋₂. The weight's rows are those of T₀, then T₁, and so on.
func chebyshev(n train.Net, s operator, x *Node, terms, width int) *Node {
	all := []*Node{x}
	for m := 1; m < terms; m++ {
		next := s(all[m-1])
		if m > 1 {
			next = Sub(MulScalar(next, 2), all[m-2])
		}
		all = append(all, next)
	}
	init := train.Uniform(1 / math.Sqrt(float64(terms*dim(x, 1))))
	return affine(n, join(all...), n.Param("weight", init, terms*dim(x, 1), width), n.Param("bias", train.Fill(0), width))
}
