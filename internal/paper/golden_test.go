package paper

import (
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

func TestAveragePoolingMatchesGolden(t *testing.T) {
	var golden struct {
		Tolerance Tolerance
		Cases     []struct {
			Name       string
			H, W       int
			Input      [][]float64
			Output     any
			GradOutput any `json:"grad_output"`
			GradInput  any `json:"grad_input"`
		}
		Windows []struct {
			N, Out  int
			Windows [][2]int
		}
	}
	Golden(t, "adaptive_pool", &golden)
	Equal(t, "cases", len(golden.Cases), 9)
	for _, c := range golden.Cases {
		pool := func(x []float64) []float64 {
			return appendAverage(nil, x, len(c.Input[0]), model.Block{Height: c.H, Width: c.W})
		}
		golden.Tolerance.Check(t, c.Name, pool(Flat(c.Input)), c.Output)
		// The map is linear, so its value on each unit matrix gives the gradient.
		gradient := make([]float64, len(Flat(c.Input)))
		for i := range gradient {
			unit := make([]float64, len(gradient))
			unit[i] = 1
			gradient[i] = floats.Dot(pool(unit), Flat(c.GradOutput))
		}
		golden.Tolerance.Check(t, c.Name+": gradient", gradient, c.GradInput)
	}
	for _, c := range golden.Windows {
		for i, want := range c.Windows {
			first, end := window(i, c.Out, c.N)
			Equal(t, "window", [2]int{first, end}, want)
		}
	}
}

func TestDihedralLossesMatchGolden(t *testing.T) {
	type loss struct {
		Value any
		Grad  any `json:"grad_predicted"`
	}
	var golden struct {
		Tolerance Tolerance `json:"tolerance_float64"`
		Gradients []struct {
			Points, Radians any
			Grad            any `json:"grad_points"`
		}
		Losses struct {
			Target, Predicted        any
			Soft                     any `json:"soft_histogram_predicted"`
			MSE, KL, JS, Wasserstein loss
		}
	}
	Golden(t, "dihedrals", &golden)
	for _, c := range golden.Gradients {
		call := nntest.On(nntest.Double(c.Points, 12, 1))
		got := call.Evaluate(t, func(_ train.Net, in []*graph.Node) []*graph.Node {
			points := in[0]
			angle := graph.ReduceAllSum(angles(pointsOf(points), [][4]int{{0, 1, 2, 3}}))
			return append([]*graph.Node{angle}, autodiff.Gradient(angle, points)...)
		})
		golden.Tolerance.Check(t, "angle and gradient", got, []any{c.Radians, c.Grad})
	}

	losses := golden.Losses
	call := nntest.On(nntest.Double(losses.Predicted, 12, 2), nntest.Double(losses.Target, 12, 2))
	for tuning, want := range map[DihedralTuning]loss{
		{MSEWeight: 1}:                                   losses.MSE,
		{DivergenceWeight: 1, Divergence: "kl"}:          losses.KL,
		{DivergenceWeight: 1, Divergence: "js"}:          losses.JS,
		{DivergenceWeight: 1, Divergence: "wasserstein"}: losses.Wasserstein,
	} {
		got := call.Evaluate(t, func(_ train.Net, in []*graph.Node) []*graph.Node {
			predicted, target := in[0], in[1]
			value := tuning.angleLoss(summariseAngles(predicted, target))
			return append([]*graph.Node{softHistogram(predicted), value}, autodiff.Gradient(value, predicted)...)
		})
		golden.Tolerance.Check(t, "loss "+tuning.Divergence, got, []any{losses.Soft, want.Value, want.Grad})
	}
}
