package model

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// operator applies a multiple of a graph's rescaled Laplacian S to features [nodes, n].
type operator func(x *Node, factor float64) *Node

// edges is a graph in which every node has k neighbours, as one column of node numbers: each node's first
// neighbour, then each one's second, and so on. For training, withReverse has added the edges backwards.
type edges struct {
	column *Node
	k      int
}

// withReverse appends, in the same way, the first k+1 nodes whose neighbour each node is. The few edges left over
// follow as all their ends and then all their starts. The number one past the last node stands for none.
func withReverse(neighbours []int32, nodes int) []int32 {
	room, none := len(neighbours)/nodes+1, int32(nodes)
	incoming, seen := slices.Repeat([]int32{none}, room*nodes), make([]int, nodes)
	var ends, starts []int32
	for at, end := range neighbours {
		if seen[end]++; seen[end] <= room {
			incoming[(seen[end]-1)*nodes+int(end)] = int32(at % nodes)
		} else {
			ends, starts = append(ends, end), append(starts, int32(at%nodes))
		}
	}
	padding := roundUp(len(ends)+1, nodes/4+1) - len(ends) // so that nearly all batches have one shape
	return slices.Concat(neighbours, incoming, ends, make([]int32, padding), starts, slices.Repeat([]int32{none}, padding))
}

// sum adds up the rows of x at each node's neighbours. Its gradient gathers along the reversed edges, as
// the CPU scatters three times slower than it gathers, and on one core.
func (e edges) sum(x *Node) *Node {
	nodes := dim(x, 0)
	part := func(first, size int) *Node { return Slice(e.column, AxisRange(first, first+size)) }
	gather := func(x *Node, first, count int) *Node {
		sum := Gather(x, part(first*nodes, nodes))
		for i := first + 1; i < first+count; i++ {
			sum = Add(sum, Gather(x, part(i*nodes, nodes)))
		}
		return sum
	}
	return withGradient(x, func(x *Node) *Node { return gather(x, 0, e.k) }, func(v *Node) *Node {
		v = Concatenate([]*Node{v, ZerosLike(Slice(v, AxisElem(0)))}, 0)
		listed := (2*e.k + 1) * nodes
		spare := (dim(e.column, 0) - listed) / 2
		return ScatterSum(gather(v, e.k, e.k+1), part(listed, spare), Gather(v, part(listed+spare, spare)), false, false)
	})
}

// meanOperator is minus the mean over a node's neighbours.
func meanOperator(e edges) operator {
	return func(x *Node, factor float64) *Node { return MulScalar(e.sum(x), -factor/float64(e.k)) }
}

// symmetricOperator is the normalised Laplacian with λmax = 2, as in PyTorch Geometric's ChebConv. Each
// edge's weight is the product of its two ends' scalings [nodes, 1], so none is needed for each edge.
func symmetricOperator(e edges, scalings *Node) operator {
	return func(x *Node, factor float64) *Node { return Mul(e.sum(Mul(x, scalings)), MulScalar(scalings, -factor)) }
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
		if m == 1 {
			all = append(all, s(x, 1))
		} else {
			all = append(all, Sub(s(all[m-1], 2), all[m-2]))
		}
	}
	return affine(n, join(all...), n.Param("weight", init, terms*dim(x, 1), width), n.Param("bias", train.Fill(0), width))
}
