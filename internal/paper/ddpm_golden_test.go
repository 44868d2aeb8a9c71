package paper

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/nn"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

type goldenSchedule struct {
	Timesteps int     `json:"T"`
	BetaStart float64 `json:"beta_start"`
	BetaEnd   float64 `json:"beta_end"`
}

func (s goldenSchedule) schedule() NoiseSchedule {
	return NoiseSchedule{Schedule: "linear", Timesteps: s.Timesteps, BetaStart: s.BetaStart, BetaEnd: s.BetaEnd}
}

type goldenNetwork struct {
	Hidden       int
	Layers       []nntest.TorchLayer
	Output, Loss any
}

// loadedNetwork is a golden network in our shapes.
type loadedNetwork struct {
	ddpm      *DDPM
	weights   *train.Weights
	names     []string // of the weights
	gradients []any    // one for each name
}

func (g goldenNetwork) load(network string) loadedNetwork {
	loaded := loadedNetwork{
		ddpm:    &DDPM{Network: network, Width: g.Hidden, Shape: model.Block{Height: 3, Width: 2}},
		weights: train.NewWeights(),
	}
	taps := 1
	if network == "conv2d" {
		taps = 9
	}
	for i, layer := range g.Layers {
		prefix := fmt.Sprintf("layer%d/", i)
		layer.Put(loaded.weights, prefix, 1, taps)
		gradWeight := layer.Rearranged(layer.GradWeight, 1, taps).Value()
		loaded.names = append(loaded.names, prefix+"weight", prefix+"bias")
		loaded.gradients = append(loaded.gradients, gradWeight, layer.GradBias)
	}
	return loaded
}

type goldenNormalised struct{ Mean, Std, Normalised any }

type goldenDDPM struct {
	Tolerance Tolerance
	Schedules []struct {
		goldenSchedule
		At       []int `json:"t"`
		Beta     []float64
		AlphaBar []float64 `json:"alpha_bar"`
	}
	Noising struct {
		goldenSchedule
		At        []int `json:"t"`
		H0, Noise any
		Want      any `json:"h_t"`
	} `json:"q_sample"`
	Reverse []struct {
		goldenSchedule
		At        int `json:"t"`
		X         any `json:"h_t"`
		Predicted any `json:"predicted_noise"`
		Z         any
		Want      any `json:"h_prev"`
	} `json:"reverse_steps"`
	Denoisers struct {
		Input       any
		Target      any `json:"target_noise"`
		MLP, Conv2d goldenNetwork
		V2          goldenNetwork `json:"mlp_v2"`
		V3          goldenNetwork `json:"mlp_v3"`
	}
	Chain struct {
		goldenSchedule
		From   any `json:"start"`
		Z      []any
		Result any
	}
	Normalisation struct {
		Latents   any
		Scalar    goldenNormalised
		Dimension goldenNormalised `json:"per_dimension"`
	}
}

func TestDDPMMatchesGolden(t *testing.T) {
	var golden goldenDDPM
	Golden(t, "ddpm", &golden)
	t.Run("schedules", golden.checkSchedules)
	t.Run("noising", golden.checkNoising)
	t.Run("one reverse timestep", golden.checkReverse)
	t.Run("networks", golden.checkNetworks)
	t.Run("a whole reverse chain", golden.checkChain)
	t.Run("normalisation", golden.checkNormalisation)
}

func (g goldenDDPM) checkSchedules(t *testing.T) {
	for _, c := range g.Schedules {
		got := c.schedule().variances()
		for i, at := range c.At {
			g.Tolerance.Check(t, "beta", got.beta[at], c.Beta[i])
			g.Tolerance.Check(t, "alpha bar", got.alphaBar[at], c.AlphaBar[i])
		}
	}
}

func (g goldenDDPM) checkNoising(t *testing.T) {
	c := g.Noising
	var factors [][]float64
	for _, at := range c.At {
		factors = append(factors, c.schedule().variances().forward(at))
	}
	call := nntest.On(nntest.Double(c.H0, 3, 6), nntest.Double(c.Noise, 3, 6), nntest.Double(factors, 3, 3))
	got := call.Evaluate(t, func(_ train.Net, in []*graph.Node) []*graph.Node {
		x, _ := noised(in[0], in[1], in[2])
		return []*graph.Node{x}
	})
	g.Tolerance.Check(t, "noised latents", got, c.Want)
}

func (g goldenDDPM) checkReverse(t *testing.T) {
	for _, c := range g.Reverse {
		factors := nntest.Double(c.schedule().variances().backward(c.At), 4)
		call := nntest.On(nntest.Double(c.X, 6), nntest.Double(c.Predicted, 6), nntest.Double(c.Z, 6), factors)
		got := call.Evaluate(t, func(_ train.Net, in []*graph.Node) []*graph.Node {
			return []*graph.Node{reversed(in[0], in[1], in[2], in[3])}
		})
		g.Tolerance.Check(t, "the latent before", got, c.Want)
	}
}

func (g goldenDDPM) checkNetworks(t *testing.T) {
	all := g.Denoisers
	inputs := []*tensors.Tensor{
		nntest.Double(all.Input, 3, 6),
		nntest.Double([]float64{0, 0.4, 0.9}, 3, 1),
		nntest.Double(all.Target, 3, 6),
	}
	networks := map[string]goldenNetwork{"mlp": all.MLP, "mlp_v2": all.V2, "mlp_v3": all.V3, "conv2d": all.Conv2d}
	for name, want := range networks {
		loaded := want.load(name)
		call := nntest.Call{Weights: loaded.weights, Training: true, Inputs: inputs}
		got := call.Evaluate(t, func(n train.Net, in []*graph.Node) []*graph.Node {
			x, times, target := in[0], in[1], in[2]
			predicted := loaded.ddpm.predict(n, x, times, nil)
			loss := nn.MeanSquare(graph.Sub(predicted, target))
			gradients := nntest.Gradients(n, loaded.weights, loss, loaded.names...)
			return append([]*graph.Node{predicted, loss}, gradients...)
		})
		g.Tolerance.Check(t, name, got, []any{want.Output, want.Loss, loaded.gradients})
	}
}

func (g goldenDDPM) checkChain(t *testing.T) {
	loaded := g.Denoisers.V2.load("mlp_v2")
	loaded.ddpm.NoiseSchedule = g.Chain.schedule()
	m := Must(train.Open(Device(), loaded.weights))(t)
	defer m.Close()
	sampler := Must(loaded.ddpm.Sampler(m, loaded.weights))(t).(*ddpmSampler)
	x := nntest.Double(g.Chain.From, 2, 6)
	for at, noise := range slices.Backward(g.Chain.Z) {
		factors := nntest.Double(sampler.schedule.backward(at), 4)
		outputs := Must(sampler.reverse[0].Call(x, nntest.Double(noise, 2, 6), factors))(t)
		x = outputs[0]
	}
	g.Tolerance.Check(t, "the chain's end", x.Value(), g.Chain.Result)
}

func (g goldenDDPM) checkNormalisation(t *testing.T) {
	modes := map[string]goldenNormalised{"scalar": g.Normalisation.Scalar, "dimension": g.Normalisation.Dimension}
	for mode, want := range modes {
		latents := Flat(g.Normalisation.Latents)
		m := newMoments(4, mode)
		m.add(latents[:8])
		m.add(latents[8:])
		for i := range latents {
			column := i % len(m.mean)
			latents[i] = (latents[i] - m.mean[column]) / m.deviations()[column]
		}
		g.Tolerance.Check(t, mode, []any{m.mean, latents}, []any{want.Mean, want.Normalised})
	}
}
