package nn

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/train"
)

// NormEpsilon is added to a variance before anything is divided by its root.
const NormEpsilon = 1e-5

// BatchNorm normalises a matrix along an axis, as PyTorch does. GoMLX's own layer keeps other
// running statistics.
func BatchNorm(n train.Net, x *Node, axis int) *Node {
	centred, gain, shift := BatchNormPieces(n, x, axis)
	scaled := Mul(centred, InsertAxes(gain, axis))
	return Add(scaled, InsertAxes(shift, axis))
}

// BatchNormPieces returns the pieces of BatchNorm's result, which is centred × gain + shift.
func BatchNormPieces(n train.Net, x *Node, axis int) (centred, gain, shift *Node) {
	const momentum = 0.1
	features := Dim(x, 1-axis)
	runningMean := n.State("mean", train.Fill(0), features)
	runningVariance := n.State("variance", train.Fill(1), features)
	mean := runningMean.NodeValue(x)
	variance := runningVariance.NodeValue(x)
	if n.Training() {
		batchMean := ReduceMean(x, axis)
		centred = Add(x, InsertAxes(Neg(batchMean), axis))
		batchVariance := ReduceMean(Square(centred), axis)

		blend := func(old, now *Node, weight float64) *Node {
			return Add(MulScalar(old, 1-momentum), MulScalar(StopGradient(now), weight))
		}
		rows := float64(Dim(x, axis))
		unbiased := momentum * rows / max(1, rows-1) // with Bessel's correction
		runningMean.SetNodeValue(blend(mean, batchMean, momentum))
		runningVariance.SetNodeValue(blend(variance, batchVariance, unbiased))
		variance = batchVariance
	} else {
		centred = Sub(x, InsertAxes(mean, axis))
	}
	gain = n.Param("gain", train.Fill(1), features)
	gain = Mul(gain, Rsqrt(AddScalar(variance, NormEpsilon)))
	shift = n.Param("shift", train.Fill(0), features)
	return centred, gain, shift
}
