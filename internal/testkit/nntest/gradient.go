package nntest

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

var slopeTolerance = Tolerance{Abs: 1e-5, Rel: 1e-4}

const (
	// slopeDistance is that of the differences. Over a shorter one, the loss's rounding would come near
	// the tolerance.
	slopeDistance = 1e-8
	// asideDistance is how far the check moves away from a corner.
	asideDistance = 1e-5
)

// CheckGradient compares a task's gradient on one batch with central differences, along a random
// direction for each of the named weights.
//
// No distance is short enough to miss every corner, since where the training leaves them depends on how
// the CPU rounds. So the check moves aside from one. The loss alone decides that, and a wrong gradient
// gets no second chance.
func CheckGradient(t testing.TB, task train.Task, rows []int, trained *train.Weights, names []string) {
	const mostMovesAside = 5
	rng := train.Random(1, "directions", 0)
	start := newLandscape(t, task, Must(task.Batch(rows, rng))(t), trained)
	startLoss := start.loss()
	for i, gradient := range start.gradients(names...) {
		name := names[i]
		direction := linalg.Convert[float64](nn.Normals(rng, trained.Tensors[name].Size()))
		slope, smooth := start.slope(name, direction, startLoss)
		for moves := 1; !smooth; moves++ {
			if moves > mostMovesAside {
				t.Fatalf("the loss is nowhere smooth along %s", name)
			}
			aside := start.moved(name, direction, float64(moves)*asideDistance)
			slope, smooth = aside.slope(name, direction, aside.loss())
			gradient = aside.gradients(name)[0]
		}
		slopeTolerance.Check(t, "slope along "+name, floats.Dot(Flat(gradient), direction), slope)
	}
}

// landscape is a task's loss on one batch, as a function of its weights, all in float64.
type landscape struct {
	t    testing.TB
	task train.Task
	at   Call
}

func newLandscape(t testing.TB, task train.Task, batch []*tensors.Tensor, trained *train.Weights) landscape {
	at := Call{Weights: train.NewWeights(), Training: true}
	for name, value := range trained.Tensors {
		at.Weights.Tensors[name] = Double(value.Value(), value.Shape().Dimensions...)
	}
	for _, input := range batch {
		at.Inputs = append(at.Inputs, Double(input.Value(), input.Shape().Dimensions...))
	}
	return landscape{t: t, task: task, at: at}
}

// moved returns the landscape with one weight at a distance along a direction.
func (l landscape) moved(name string, direction []float64, distance float64) landscape {
	original := l.at.Weights.Tensors[name]
	values := Flat(original.Value())
	floats.AddScaled(values, distance, direction)
	weights := train.NewWeights()
	weights.Add("", l.at.Weights)
	weights.Tensors[name] = Double(values, original.Shape().Dimensions...)
	l.at.Weights = weights
	return l
}

func (l landscape) loss() float64 {
	outputs := l.at.Evaluate(l.t, func(n train.Net, batch []*graph.Node) []*graph.Node {
		return []*graph.Node{l.task.Loss(n, batch)}
	})
	return Flat(outputs)[0]
}

func (l landscape) gradients(names ...string) []any {
	return l.at.Evaluate(l.t, func(n train.Net, batch []*graph.Node) []*graph.Node {
		return Gradients(n, l.at.Weights, l.task.Loss(n, batch), names...)
	})
}

// slope returns the central difference along a direction, given the loss here. It is the derivative only
// where the loss is smooth. A ReLU's corner within reach shows as slopes that differ on the two sides, by
// twice the error that it causes.
func (l landscape) slope(name string, direction []float64, here float64) (slope float64, smooth bool) {
	behind := (here - l.moved(name, direction, -slopeDistance).loss()) / slopeDistance
	ahead := (l.moved(name, direction, slopeDistance).loss() - here) / slopeDistance
	slope = (behind + ahead) / 2
	return slope, math.Abs(ahead-behind) <= slopeTolerance.Abs+slopeTolerance.Rel*math.Abs(slope)
}
