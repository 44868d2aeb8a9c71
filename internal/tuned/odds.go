package tuned

import . "github.com/gomlx/gomlx/core/graph"

// odds says how likely each component of each mixture is, as height × exp(exponent). Keeping the two
// apart saves a logarithm, which is slow on the CPU. Both are [M, T, B], or broadcast to that.
type odds struct{ exponent, height *Node }

// oddsOf returns those of Gaussians with log weights, at a distance from their means.
func oddsOf(logWeights, away, variance *Node) odds {
	height := Rsqrt(variance)
	squared := Square(away)
	falloff := Mul(squared, MulScalar(Square(height), -0.5))
	return odds{exponent: Add(falloff, logWeights), height: height}
}

// lowered subtracts the largest exponent, so that none can overflow. It returns the new exponents, and
// the odds that they give.
func (o odds) lowered() (exponent, value *Node) {
	largest := StopGradient(ReduceAndKeep(o.exponent, ReduceMax, 0))
	exponent = Sub(o.exponent, largest)
	return exponent, Mul(Exp(exponent), o.height)
}

// expect returns the mean of values over the components.
func (o odds) expect(values *Node) *Node {
	_, weights := o.lowered()
	sum := ReduceSum(Mul(weights, values), 0)
	return Div(sum, ReduceSum(weights, 0))
}
