package nn

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// Edges is a graph in which every node has K neighbours.
type Edges struct {
	// Column lists each node's first neighbour, then each one's second, and so on. For training,
	// WithReverse has added the edges backwards.
	Column *Node
	K      int
}

// WithReverse appends to a column of neighbours, in the same order, the first K+1 nodes whose
// neighbour each node is. The few edges that are left over follow as all their ends and then all
// their starts. The number one past the last node stands for no node.
func WithReverse(neighbours []int32, nodes int) []int32 {
	room := len(neighbours)/nodes + 1
	none := []int32{int32(nodes)}
	incoming := slices.Repeat(none, room*nodes)
	seen := make([]int, nodes)
	var ends, starts []int32
	for at, end := range neighbours {
		start := int32(at % nodes)
		if seen[end] < room {
			incoming[seen[end]*nodes+int(end)] = start
		} else {
			ends = append(ends, end)
			starts = append(starts, start)
		}
		seen[end]++
	}
	// The padding gives nearly all batches one shape, which is then compiled only once.
	padding := RoundUp(len(ends)+1, nodes/4+1) - len(ends)
	ends = append(ends, make([]int32, padding)...)
	starts = append(starts, slices.Repeat(none, padding)...)
	return slices.Concat(neighbours, incoming, ends, starts)
}

func (e Edges) entries(first, count int) *Node {
	return Slice(e.Column, AxisRange(first, first+count))
}

// sum adds up the rows of x at each node's neighbours. Its gradient gathers along the reversed
// edges, because the CPU scatters three times slower than it gathers, and on one core.
func (e Edges) sum(x *Node) *Node {
	nodes := Dim(x, 0)
	// sumOver adds up the rows that some consecutive lists name. A list has an entry for each node.
	sumOver := func(rows *Node, firstList, lists int) *Node {
		sum := Gather(rows, e.entries(firstList*nodes, nodes))
		for list := firstList + 1; list < firstList+lists; list++ {
			sum = Add(sum, Gather(rows, e.entries(list*nodes, nodes)))
		}
		return sum
	}
	forward := func(x *Node) *Node { return sumOver(x, 0, e.K) }
	back := func(gradient *Node) *Node {
		gradient = WithZeroRow(gradient)
		gathered := sumOver(gradient, e.K, e.K+1)

		listed := (2*e.K + 1) * nodes
		leftOver := (Dim(e.Column, 0) - listed) / 2
		ends := e.entries(listed, leftOver)
		starts := e.entries(listed+leftOver, leftOver)
		return ScatterSum(gathered, ends, Gather(gradient, starts), false, false)
	}
	return WithGradient(x, forward, back)
}

// Operator applies a multiple of a graph's rescaled Laplacian S to features [nodes, n].
type Operator func(x *Node, factor float64) *Node

// MeanOperator is minus the mean over a node's neighbours.
func MeanOperator(e Edges) Operator {
	return func(x *Node, factor float64) *Node {
		return MulScalar(e.sum(x), -factor/float64(e.K))
	}
}

// SymmetricOperator is the normalised Laplacian with λmax = 2, as in PyTorch Geometric's ChebConv.
// An edge's weight is the product of its two ends' scalings [nodes, 1], so edges store no weights.
func SymmetricOperator(e Edges, scalings *Node) Operator {
	return func(x *Node, factor float64) *Node {
		sum := e.sum(Mul(x, scalings))
		return Mul(sum, MulScalar(scalings, -factor))
	}
}

// Scalings returns 1/√degree for each node, or 0 for one that is nobody's neighbour.
func Scalings(neighbours []int32, nodes int) []float64 {
	scalings := make([]float64, nodes)
	for _, node := range neighbours {
		scalings[node]++
	}
	for node, degree := range scalings {
		if degree > 0 {
			scalings[node] = 1 / math.Sqrt(degree)
		}
	}
	return scalings
}

// Chebyshev is the graph convolution of Defferrard, Bresson and Vandergheynst (2016): a linear map of
// T₀ = x, T₁ = S x, and Tₘ = 2 S Tₘ₋₁ − Tₘ₋₂. The weight's rows are those of T₀, then T₁, and so on.
func Chebyshev(n train.Net, s Operator, x *Node, terms, width int, init train.Init) *Node {
	t := []*Node{x}
	if terms > 1 {
		t = append(t, s(x, 1))
	}
	for m := 2; m < terms; m++ {
		t = append(t, Sub(s(t[m-1], 2), t[m-2]))
	}
	joined := Join(t...)
	weight := n.Param("weight", init, terms*Dim(x, 1), width)
	bias := n.Param("bias", train.Fill(0), width)
	return affine(n, joined, weight, bias)
}
