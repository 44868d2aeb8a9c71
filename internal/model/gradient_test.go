package model

import (
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

var slopeTolerance = Tolerance{Abs: 1e-5, Rel: 1e-4}

const (
	slopeStep = 1e-8 // of the differences; in a shorter one, the loss's rounding comes near the tolerance
	sidestep  = 1e-5 // away from a corner
)

// landscape is a task's loss on one batch, as a function of its weights, all in float64.
type landscape struct {
	t       testing.TB
	task    train.Task
	weights *train.Weights
	batch   []*tensors.Tensor
}

func newLandscape(t testing.TB, task train.Task, trained *train.Weights, rng *rand.Rand) landscape {
	l := landscape{t: t, task: task, weights: train.NewWeights()}
	for name, value := range trained.Tensors {
		l.weights.Tensors[name] = double(value.Value(), value.Shape().Dimensions...)
	}
	for _, input := range Must(task.Batch(fewRows, rng))(t) {
		l.batch = append(l.batch, double(input.Value(), input.Shape().Dimensions...))
	}
	return l
}

// learning returns the names of the weights that a training changes.
func (l landscape) learning() (names []string) {
	fixed := []string{"conditioner", "origin", "unit", "mean", "variance", "joints", "origins"}
	for _, name := range slices.Sorted(maps.Keys(l.weights.Tensors)) {
		if !strings.HasPrefix(name, "backbone/") && !slices.Contains(fixed, path.Base(name)) {
			names = append(names, name)
		}
	}
	return names
}

// moved returns the landscape with one weight at a distance along a direction.
func (l landscape) moved(name string, direction []float64, distance float64) landscape {
	original := l.weights
	values := Flat(original.Tensors[name].Value())
	floats.AddScaled(values, distance, direction)
	l.weights = train.NewWeights()
	l.weights.Add("", original)
	l.weights.Tensors[name] = double(values, original.Tensors[name].Shape().Dimensions...)
	return l
}

func (l landscape) loss() float64 {
	outputs, _ := evaluate(l.t, l.weights, true, func(n train.Net, batch []*graph.Node) []*graph.Node {
		return []*graph.Node{l.task.Loss(n, batch)}
	}, l.batch...)
	return Flat(outputs)[0]
}

func (l landscape) gradients(names ...string) []any {
	outputs, _ := evaluate(l.t, l.weights, true, func(n train.Net, batch []*graph.Node) []*graph.Node {
		return gradients(n, l.weights, l.task.Loss(n, batch), names...)
	}, l.batch...)
	return outputs
}

// slope returns the central difference along a direction, given the loss here. It is the derivative only where the loss
// is smooth. A ReLU's corner within the step shows as slopes that differ on the two sides, by twice the error that
// it causes.
func (l landscape) slope(name string, direction []float64, here float64) (slope float64, smooth bool) {
	behind := (here - l.moved(name, direction, -slopeStep).loss()) / slopeStep
	ahead := (l.moved(name, direction, slopeStep).loss() - here) / slopeStep
	slope = (behind + ahead) / 2
	return slope, math.Abs(ahead-behind) <= slopeTolerance.Abs+slopeTolerance.Rel*math.Abs(slope)
}

// checkGradient compares the gradient with central differences, along a random direction for each weight.
//
// No step is short enough to miss every corner: where the training leaves them depends on how the CPU rounds. So the
// check steps aside from one. The loss alone decides that, and a wrong gradient gets no second try.
func checkGradient(t testing.TB, task train.Task, trained *train.Weights) {
	const mostSidesteps = 5
	rng := train.Random(1, "directions", 0)
	start := newLandscape(t, task, trained, rng)
	names := start.learning()
	startLoss := start.loss()
	for i, gradient := range start.gradients(names...) {
		name := names[i]
		direction := linalg.Convert[float64](normals(rng, trained.Tensors[name].Size()))
		slope, smooth := start.slope(name, direction, startLoss)
		for tries := 1; !smooth; tries++ {
			if tries > mostSidesteps {
				t.Fatalf("the loss is nowhere smooth along %s", name)
			}
			aside := start.moved(name, direction, float64(tries)*sidestep)
			slope, smooth = aside.slope(name, direction, aside.loss())
			gradient = aside.gradients(name)[0]
		}
		slopeTolerance.Check(t, "slope along "+name, floats.Dot(Flat(gradient), direction), slope)
	}
}

// complaints counts a check's errors, and does not fail the test for them.
type complaints struct {
	testing.TB
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

func TestTheGradientCheckPassesAtACornerAndStillCatchesAWrongGradient(t *testing.T) {
	// The gradient of this loss is too large by a factor.
	task := func(factor float64) train.Task {
		return train.Task{
			Batch: func([]int, *rand.Rand) ([]*tensors.Tensor, error) {
				return []*tensors.Tensor{tensors.FromScalar(float32(1))}, nil
			},
			Loss: func(n train.Net, _ []*graph.Node) *graph.Node {
				x := graph.IdentityWithCustomGradient(n.Param("x", nil, 2), func(_, v *graph.Node) *graph.Node {
					return graph.MulScalar(v, factor)
				})
				return graph.ReduceAllSum(graph.Add(activation.Relu(x), graph.Exp(x)))
			},
		}
	}
	for _, fromCorner := range []float32{0, 1e-12, -1e-12, 1e-10, -1e-10, 3e-9, -3e-9, 0.1} {
		w := train.NewWeights()
		w.Set("x", []float32{fromCorner, 0.5}, 2)
		checkGradient(t, task(1), w)

		wrong := &complaints{TB: t}
		checkGradient(wrong, task(1.001), w)
		Equal(t, "complaints about a gradient that is 0.1% off", wrong.count, 1)
	}
}
