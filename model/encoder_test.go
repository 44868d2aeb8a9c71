package model

import (
	"fmt"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/train"
)

func TestMain(m *testing.M) { nntest.Main(m) }

// The size of the golden encoder.
const goldenLatent, goldenTerms, goldenNeighbours = 5, 4, 4

type goldenEncoder struct {
	Conv  []nntest.TorchLayer
	Norms []struct{ Gamma, Beta []float64 } `json:"batch_norm"`
	Head  nntest.TorchLayer
}

func (g goldenEncoder) weights() *train.Weights {
	w := train.NewWeights()
	for i, conv := range g.Conv {
		conv.Put(w, fmt.Sprintf("conv%d/", i), goldenTerms, 1)
	}
	for i, norm := range g.Norms {
		w.Tensors[fmt.Sprintf("norm%d/gain", i)] = nntest.Double(norm.Gamma, goldenLatent)
		w.Tensors[fmt.Sprintf("norm%d/shift", i)] = nntest.Double(norm.Beta, goldenLatent)
	}
	g.Head.Put(w, "head/", 1, 1)
	return w
}

func TestEncoderMatchesGolden(t *testing.T) {
	type runningStatistics struct{ Mean, Var any }
	type mode struct {
		Z, Reconstruction, Loss any
		After                   []runningStatistics `json:"running_after"`
		Grad                    goldenEncoder
	}
	var golden struct {
		Tolerance   testkit.Tolerance
		Frames      [][][]float64
		Neighbours  any
		Params      goldenEncoder
		Running     []runningStatistics
		Eval, Train mode
	}
	testkit.Golden(t, "encoder", &golden)
	e := &Encoder{Form: "paper", Latent: goldenLatent, Terms: goldenTerms, Neighbours: goldenNeighbours}
	w := golden.Params.weights()
	for i, running := range golden.Running {
		w.Tensors[fmt.Sprintf("norm%d/mean", i)] = nntest.Double(running.Mean, goldenLatent)
		w.Tensors[fmt.Sprintf("norm%d/variance", i)] = nntest.Double(running.Var, goldenLatent)
	}
	edges, scalings := nntest.GraphOf(t, golden.Frames, goldenNeighbours, golden.Neighbours)
	inputs := []*tensors.Tensor{nntest.Double(golden.Frames, 38, 3), edges, scalings}

	for training, want := range map[bool]mode{false: golden.Eval, true: golden.Train} {
		call := nntest.Call{Weights: w, Training: training, Inputs: inputs}
		got, after := call.EvaluateWithWeights(t, func(n train.Net, batch []*graph.Node) []*graph.Node {
			z := e.embed(n, e.graphsOf(batch))
			return []*graph.Node{z, e.head(n, z)}
		})
		golden.Tolerance.Check(t, "Z and the head", got, []any{want.Z, want.Reconstruction})
		loss := call.Evaluate(t, func(n train.Net, batch []*graph.Node) []*graph.Node {
			return []*graph.Node{e.loss(n, e.graphsOf(batch), 1)}
		})
		golden.Tolerance.Check(t, "loss", loss, want.Loss)
		for i, running := range want.After {
			norm := after.Part(fmt.Sprintf("norm%d/", i)).Tensors
			found := runningStatistics{Mean: norm["mean"].Value(), Var: norm["variance"].Value()}
			golden.Tolerance.Check(t, "running statistics", found, running)
		}
	}

	call := nntest.Call{Weights: w, Training: true, Inputs: inputs}
	for name, want := range golden.Train.Grad.weights().Tensors {
		got := call.Evaluate(t, func(n train.Net, batch []*graph.Node) []*graph.Node {
			return nntest.Gradients(n, w, e.loss(n, e.graphsOf(batch), 1), name)
		})
		golden.Tolerance.Check(t, "gradient of "+name, got, want.Value())
	}
}
