// Package nn holds the layers that the networks of both model families are made of. Each is a GoMLX
// graph, written once for every device.
//
// In shapes, B is the batch, A the atoms, R the residues and D the length of a frame's latent.
package nn

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/linalg"
)

// Tile is the width that the CPU's matrix kernels work in. Other widths take a much slower path.
const Tile = 16

// RoundUp returns the least multiple that is not below n.
func RoundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// Dim returns the size of an axis. Negative axes count from the end.
func Dim(x *Node, axis int) int { return x.Shape().Dim(axis) }

// AsRow gives x a leading axis of one, to broadcast along.
func AsRow(x *Node) *Node { return InsertAxes(x, 0) }

// RowsAt returns the rows of x at fixed positions.
func RowsAt(x *Node, positions []int) *Node {
	column := Tensor(linalg.Convert[int32](positions), len(positions), 1)
	return Gather(x, ConstTensor(x.Graph(), column))
}

// WithZeroRow returns x with a row of zeros after its last.
func WithZeroRow(x *Node) *Node {
	zeros := ZerosLike(Slice(x, AxisElem(0)))
	return Stacked(x, zeros)
}

// ScalarAt returns one element of a vector.
func ScalarAt(x *Node, i int) *Node { return Reshape(Slice(x, AxisElem(i))) }

// Join concatenates along the last axis.
func Join(parts ...*Node) *Node { return Concatenate(parts, -1) }

// Stacked concatenates along the first axis.
func Stacked(parts ...*Node) *Node { return Concatenate(parts, 0) }

// ByResidue turns latents [B, D] into [R, B, D/R], so that each residue can have its own weights.
func ByResidue(x *Node, residues int) *Node {
	return Transpose(Reshape(x, Dim(x, 0), residues, -1), 0, 1)
}

// MeanSquare returns the mean of the squares of x. It sums the rows first, because the CPU sums
// everything at once in an order that depends on the free cores.
func MeanSquare(x *Node) *Node { return ReduceAllMean(ReduceMean(Square(x), 0)) }

// WithGradient returns f(x), and lets back compute the gradient of x from that of the result. The
// graph for GoMLX's own gradient of x is still built, but nothing uses it and it never runs.
func WithGradient(x *Node, f, back func(*Node) *Node) *Node {
	var arriving *Node
	x = IdentityWithCustomGradient(x, func(_, _ *Node) *Node { return back(arriving) })
	return IdentityWithCustomGradient(f(x), func(_, gradient *Node) *Node {
		arriving = gradient
		return gradient
	})
}
