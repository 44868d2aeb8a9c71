package tuned

import (
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/train"
)

// withNeighbours returns h [R, B, n] of the residue before, of the residue itself and of the one after.
func withNeighbours(h *Node) []*Node {
	residues := nn.Dim(h, 0)
	zeros := BroadcastToDims(ScalarZero(h.Graph(), h.DType()), 1, nn.Dim(h, 1), nn.Dim(h, 2))
	padded := nn.Stacked(zeros, h, zeros)
	before := Slice(padded, AxisRange(0, residues))
	after := Slice(padded, AxisRange(2, residues+2))
	return []*Node{before, h, after}
}

// withOnes joins parts [R, B, n] and a column of ones, which makes a bias a part of the matrix product.
// Zeros fill up the last tile. It returns the position of the ones too.
func withOnes(parts ...*Node) (joined *Node, ones int) {
	for _, part := range parts {
		ones += nn.Dim(part, 2)
	}
	tail := make([]float64, nn.RoundUp(ones+1, nn.Tile)-ones)
	tail[0] = 1
	residues, batch := nn.Dim(parts[0], 0), nn.Dim(parts[0], 1)
	tails := BroadcastToDims(ConstAs(parts[0], [][][]float64{{tail}}), residues, batch, len(tail))
	return nn.Join(append(parts, tails)...), ones
}

// perResidue maps the joined parts [R, B, n] to [R, B, width], with weights and a bias for each residue.
func perResidue(n train.Net, width int, parts ...*Node) *Node {
	x, ones := withOnes(parts...)
	inputs := nn.Dim(x, 2)
	init := func(rng *rand.Rand, i int) float64 {
		isBias := i%inputs == ones
		if isBias {
			return 0.3 * rng.NormFloat64()
		}
		return rng.NormFloat64() / math.Sqrt(float64(ones))
	}
	weight := n.Param("weight", init, nn.Dim(x, 0), width, inputs)
	return Einsum("rbi,roi->rbo", x, weight)
}

// toRows maps each residue's x [R, B, n] by its weights [R, outputs, n] to [R, outputs, B]. The gradient
// is written so that the CPU backend need not transpose the weights.
func toRows(x, weight *Node) *Node {
	forward := func(x *Node) *Node { return Einsum("roi,rbi->rob", weight, x) }
	back := func(gradient *Node) *Node { return Einsum("rbo,roi->rbi", Transpose(gradient, 1, 2), weight) }
	return nn.WithGradient(x, forward, back)
}
