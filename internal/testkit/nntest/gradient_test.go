package nntest

import (
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

// complaints counts a check's errors, and does not fail the test for them.
type complaints struct {
	testing.TB
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

// cornered returns a loss with a corner at zero, whose gradient is too large by a factor.
func cornered(factor float64) train.Task {
	return train.Task{
		Batch: func([]int, *rand.Rand) ([]*tensors.Tensor, error) {
			return []*tensors.Tensor{tensors.FromScalar(float32(1))}, nil
		},
		Loss: func(n train.Net, _ []*graph.Node) *graph.Node {
			x := graph.IdentityWithCustomGradient(n.Param("x", nil, 2), func(_, gradient *graph.Node) *graph.Node {
				return graph.MulScalar(gradient, factor)
			})
			return graph.ReduceAllSum(graph.Add(activation.Relu(x), graph.Exp(x)))
		},
	}
}

func TestTheGradientCheckPassesAtACornerAndStillCatchesAWrongGradient(t *testing.T) {
	for _, fromCorner := range []float32{0, 1e-12, -1e-12, 1e-10, -1e-10, 3e-9, -3e-9, 0.1} {
		w := train.NewWeights()
		w.Set("x", []float32{fromCorner, 0.5}, 2)
		CheckGradient(t, cornered(1), nil, w, []string{"x"})

		wrong := &complaints{TB: t}
		CheckGradient(wrong, cornered(1.001), nil, w, []string{"x"})
		Equal(t, "complaints about a gradient that is 0.1% off", wrong.count, 1)
	}
}
