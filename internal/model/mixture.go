package model

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"
)

// A torsion's latent lies within a turn of zero. Mixtures are fitted to its histogram, in bins of 2°.
const (
	torsionBins     = 360
	torsionBinWidth = 4 * math.Pi / torsionBins
)

func torsionBin(angle float32) int {
	return min(max(int(float64(angle)/torsionBinWidth+torsionBins/2), 0), torsionBins-1)
}

func binMiddle(bin int) float64 { return (float64(bin) + 0.5 - torsionBins/2) * torsionBinWidth }

// mixture is a sum of Gaussians in one dimension.
type mixture struct{ weights, means, variances []float64 }

// shares writes how much of a value each component accounts for.
func (m *mixture) shares(out []float64, value float64) {
	for k, mean := range m.means {
		out[k] = m.weights[k]*math.Exp(-(value-mean)*(value-mean)/(2*m.variances[k]))/math.Sqrt(m.variances[k]) + 1e-300
	}
	floats.Scale(1/floats.Sum(out), out)
}

// fitMixture runs expectation-maximisation on a torsion's histogram.
func fitMixture(counts []float64, components int) *mixture {
	const iterations, leastVariance = 60, torsionBinWidth * torsionBinWidth / 2
	m := &mixture{make([]float64, components), make([]float64, components), make([]float64, components)}
	// Equal parts of a flattened histogram to start from, so that a rare well gets a component too.
	flattened := make([]float64, len(counts))
	for bin, count := range counts {
		flattened[bin] = math.Pow(count, 0.4)
	}
	floats.CumSum(flattened, flattened)
	shares, total := make([]float64, components), floats.Sum(counts)
	for iteration := range iterations {
		weights, sums, squares := make([]float64, components), make([]float64, components), make([]float64, components)
		for bin, count := range counts {
			if count == 0 {
				continue
			}
			value := binMiddle(bin)
			if iteration == 0 {
				clear(shares)
				shares[int(0.999*float64(components)*flattened[bin]/flattened[len(counts)-1])] = 1
			} else {
				m.shares(shares, value)
			}
			for k, share := range shares {
				weights[k], sums[k], squares[k] = weights[k]+share*count, sums[k]+share*count*value, squares[k]+share*count*value*value
			}
		}
		for k, weight := range weights {
			weight += 1e-9
			m.weights[k], m.means[k] = weight/total, sums[k]/weight
			m.variances[k] = max(squares[k]/weight-m.means[k]*m.means[k], leastVariance)
		}
	}
	return m
}

// odds says how likely each component of each mixture is: height × exp(exponent). Keeping the two apart
// saves a logarithm, which is slow on the CPU.
type odds struct{ exponent, height *Node }

// oddsOf returns those of Gaussians with log weights, at a distance from their means.
func oddsOf(logWeights, away, variance *Node) odds {
	height := Rsqrt(variance)
	return odds{Add(Mul(Square(away), MulScalar(Square(height), -0.5)), logWeights), height}
}

// lowered returns the exponents less the largest, which then cannot overflow, and the odds that they give.
func (o odds) lowered() (exponent, value *Node) {
	exponent = Sub(o.exponent, StopGradient(ReduceAndKeep(o.exponent, ReduceMax, 0)))
	return exponent, Mul(Exp(exponent), o.height)
}

// expect returns the mean of values over the components.
func (o odds) expect(values *Node) *Node {
	_, weights := o.lowered()
	return Div(ReduceSum(Mul(weights, values), 0), ReduceSum(weights, 0))
}
