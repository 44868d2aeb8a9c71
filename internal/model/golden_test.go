package model

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// ours turns PyTorch's weights [blocks][out][in] into [blocks·in, out]. With taps it takes a convolution's [out][in][taps].
func ours(weight any, blocks, outputs, taps int) *tensors.Tensor {
	from := Flat(weight)
	inputs, to := len(from)/blocks/outputs/taps, make([]float64, len(from))
	for i, v := range from {
		tap, in, out, block := i%taps, i/taps%inputs, i/taps/inputs%outputs, i/taps/inputs/outputs
		to[((block+tap)*inputs+in)*outputs+out] = v
	}
	return double(to, len(to)/outputs, outputs)
}

type goldenLayer struct {
	Weight     any
	Bias       []float64
	GradWeight any `json:"grad_weight"`
	GradBias   any `json:"grad_bias"`
}

func (l goldenLayer) put(w *train.Weights, name string, blocks, taps int) {
	w.Tensors[name+"weight"], w.Tensors[name+"bias"] = ours(l.Weight, blocks, len(l.Bias), taps), double(l.Bias, len(l.Bias))
}

// graphOf finds the neighbours in some frames, checks them, and returns them and their scalings as tensors.
func graphOf(t *testing.T, frames [][][]float64, k int, want any) (neighbours, scales *tensors.Tensor) {
	atoms := len(frames[0])
	nodes, own := len(frames)*atoms, []int32{}
	all := make([]int32, k*nodes)
	for f, x := range frames {
		found := geom.Nearest(linalg.Convert[float32](Flat(x)), k)
		for i, j := range found {
			all[i%k*nodes+f*atoms+i/k] = int32(f*atoms) + j
		}
		own = append(own, found...)
	}
	Equal(t, "neighbours", Flat(own), Flat(want))
	column := withReverse(all, nodes)
	return tensor(column, len(column), 1), double(scalings(all, nodes), nodes, 1)
}

func TestChebyshevMatchesGolden(t *testing.T) {
	var golden struct {
		Tolerance            Tolerance
		X                    [][]float64
		Neighbours, Operator any
		Cases                []struct {
			goldenLayer
			K          int
			Output     any
			GradOutput any `json:"grad_output"`
			GradX      any `json:"grad_x"`
		}
	}
	Golden(t, "chebconv", &golden)
	neighbours, scales := graphOf(t, [][][]float64{golden.X}, 3, golden.Neighbours)
	for _, c := range golden.Cases {
		w := train.NewWeights()
		c.put(w, "", c.K, 1)
		got, _ := evaluate(t, w, true, func(n train.Net, in []*graph.Node) []*graph.Node {
			s := symmetricOperator(edges{in[1], 3}, in[2])
			y := chebyshev(n, s, in[0], c.K, 5, nil)
			loss := graph.ReduceAllSum(graph.Mul(y, in[3]))
			return slices.Concat([]*graph.Node{s(graph.DiagonalWithValue(graph.ConstAs(y, 1), 10), 1), y}, autodiff.Gradient(loss, in[0]), gradients(n, w, loss, "weight", "bias"))
		}, double(golden.X, 10, 3), neighbours, scales, double(c.GradOutput, 10, 5))
		golden.Tolerance.Check(t, fmt.Sprint("K = ", c.K), got, []any{golden.Operator, c.Output, c.GradX, ours(c.GradWeight, c.K, 5, 1).Value(), c.GradBias})
	}
}

type goldenEncoder struct {
	Conv  []goldenLayer
	Norms []struct{ Gamma, Beta []float64 } `json:"batch_norm"`
	Head  goldenLayer
}

func (g goldenEncoder) weights() *train.Weights {
	w := train.NewWeights()
	for i, conv := range g.Conv {
		conv.put(w, fmt.Sprintf("conv%d/", i), 4, 1)
	}
	for i, norm := range g.Norms {
		w.Tensors[fmt.Sprintf("norm%d/gain", i)], w.Tensors[fmt.Sprintf("norm%d/shift", i)] = double(norm.Gamma, 5), double(norm.Beta, 5)
	}
	g.Head.put(w, "head/", 1, 1)
	return w
}

func TestEncoderMatchesGolden(t *testing.T) {
	type mode struct {
		Z, Reconstruction, Loss any
		After                   []struct{ Mean, Var any } `json:"running_after"`
		Grad                    goldenEncoder
	}
	var golden struct {
		Tolerance   Tolerance
		Frames      [][][]float64
		Neighbours  any
		Params      goldenEncoder
		Running     []struct{ Mean, Var any }
		Eval, Train mode
	}
	Golden(t, "encoder", &golden)
	e, w := &Encoder{"paper", 5, 4, 4}, golden.Params.weights()
	for i, running := range golden.Running {
		w.Tensors[fmt.Sprintf("norm%d/mean", i)], w.Tensors[fmt.Sprintf("norm%d/variance", i)] = double(running.Mean, 5), double(running.Var, 5)
	}
	neighbours, scales := graphOf(t, golden.Frames, 4, golden.Neighbours)
	run := func(training bool, f train.Function) ([]any, *train.Weights) {
		return evaluate(t, w, training, f, double(golden.Frames, 38, 3), neighbours, scales)
	}
	for training, want := range map[bool]mode{false: golden.Eval, true: golden.Train} {
		got, after := run(training, func(n train.Net, in []*graph.Node) []*graph.Node {
			z := e.embed(n, in)
			return []*graph.Node{z, e.head(n, z)}
		})
		golden.Tolerance.Check(t, "Z and the head", got, []any{want.Z, want.Reconstruction})
		got, _ = run(training, func(n train.Net, in []*graph.Node) []*graph.Node { return []*graph.Node{e.loss(n, in, 1)} })
		golden.Tolerance.Check(t, "loss", got, want.Loss)
		for i, running := range want.After {
			norm := after.Part(fmt.Sprintf("norm%d/", i)).Tensors
			golden.Tolerance.Check(t, "running statistics", []any{norm["mean"].Value(), norm["variance"].Value()}, running)
		}
	}
	for name, want := range golden.Train.Grad.weights().Tensors {
		got, _ := run(true, func(n train.Net, in []*graph.Node) []*graph.Node { return gradients(n, w, e.loss(n, in, 1), name) })
		golden.Tolerance.Check(t, "gradient of "+name, got, want.Value())
	}
}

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
		pool := func(x []float64) []float64 { return average(nil, x, len(c.Input[0]), Block{c.H, c.W}) }
		golden.Tolerance.Check(t, c.Name, pool(Flat(c.Input)), c.Output)
		// The map is linear, so its value on each unit matrix gives the gradient.
		gradient := make([]float64, len(Flat(c.Input)))
		for i := range gradient {
			unit := make([]float64, len(gradient))
			unit[i] = 1
			for k, v := range pool(unit) {
				gradient[i] += v * Flat(c.GradOutput)[k]
			}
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

func TestReceptorGraphMatchesGolden(t *testing.T) {
	var golden struct {
		Backbone int `json:"backbone_atoms"`
		KNN      struct {
			Degrees []int `json:"degree_histogram"`
			First   any   `json:"neighbours_of_first_8_atoms"`
		}
	}
	Golden(t, "d2r_facts", &golden)
	p := Must(md.ParseProtein(string(Read(t, Shared(t, "data/d2r/heavy_chain.pdb")))))(t)
	neighbours, degrees := geom.Nearest(p.Reference, 4), make([]int, len(golden.KNN.Degrees))
	for _, scale := range scalings(neighbours, len(p.Atoms)) {
		degrees[int(1/(scale*scale)+0.5)]++
	}
	backbone, _ := p.Partition()
	Equal(t, "backbone atoms", len(backbone), golden.Backbone)
	Equal(t, "degrees", degrees, golden.KNN.Degrees)
	Equal(t, "first neighbours", Flat(neighbours[:32]), Flat(golden.KNN.First))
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
		got, _ := evaluate(t, train.NewWeights(), false, func(_ train.Net, in []*graph.Node) []*graph.Node {
			angle := graph.ReduceAllSum(angles(pointsOf(in[0]), [][4]int{{0, 1, 2, 3}}))
			return append([]*graph.Node{angle}, autodiff.Gradient(angle, in[0])...)
		}, double(c.Points, 12, 1))
		golden.Tolerance.Check(t, "angle and gradient", got, []any{c.Radians, c.Grad})
	}
	l := golden.Losses
	for tuning, want := range map[DihedralTuning]loss{
		{MSEWeight: 1}: l.MSE, {DivergenceWeight: 1, Divergence: "kl"}: l.KL,
		{DivergenceWeight: 1, Divergence: "js"}: l.JS, {DivergenceWeight: 1, Divergence: "wasserstein"}: l.Wasserstein,
	} {
		got, _ := evaluate(t, train.NewWeights(), false, func(_ train.Net, in []*graph.Node) []*graph.Node {
			value := tuning.angleLoss(summariseAngles(in[0], in[1]))
			return append([]*graph.Node{softHistogram(in[0]), value}, autodiff.Gradient(value, in[0])...)
		}, double(l.Predicted, 12, 2), double(l.Target, 12, 2))
		golden.Tolerance.Check(t, "loss "+tuning.Divergence, got, []any{l.Soft, want.Value, want.Grad})
	}
}

type goldenSchedule struct {
	Timesteps int     `json:"T"`
	Start     float64 `json:"beta_start"`
	End       float64 `json:"beta_end"`
}

func (s goldenSchedule) steps() (beta, alphaBar []float64) {
	return NoiseSchedule{"linear", s.Timesteps, s.Start, s.End}.steps()
}

type goldenNetwork struct {
	Hidden       int
	Layers       []goldenLayer
	Output, Loss any
}

func (g goldenNetwork) build(name string) (d *DDPM, w *train.Weights, names []string, grads []any) {
	d, w = &DDPM{Network: name, Width: g.Hidden, Shape: Block{3, 2}}, train.NewWeights()
	taps := map[bool]int{false: 1, true: 9}[name == "conv2d"]
	for i, layer := range g.Layers {
		prefix := fmt.Sprintf("layer%d/", i)
		layer.put(w, prefix, 1, taps)
		names, grads = append(names, prefix+"weight", prefix+"bias"), append(grads, ours(layer.GradWeight, 1, len(layer.Bias), taps).Value(), layer.GradBias)
	}
	return d, w, names, grads
}

func TestDDPMMatchesGolden(t *testing.T) {
	type normalised struct{ Mean, Std, Normalised any }
	var golden struct {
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
			Scalar    normalised
			Dimension normalised `json:"per_dimension"`
		}
	}
	Golden(t, "ddpm", &golden)
	check, none := golden.Tolerance.Check, train.NewWeights()
	for _, c := range golden.Schedules {
		beta, alphaBar := c.steps()
		for i, at := range c.At {
			check(t, "schedule", []float64{beta[at], alphaBar[at]}, []float64{c.Beta[i], c.AlphaBar[i]})
		}
	}

	q := golden.Noising
	_, alphaBar := q.steps()
	factors := [][]float64{forward(alphaBar, q.At[0]), forward(alphaBar, q.At[1]), forward(alphaBar, q.At[2])}
	got, _ := evaluate(t, none, false, func(_ train.Net, in []*graph.Node) []*graph.Node {
		x, _ := noised(in[0], in[1], in[2])
		return []*graph.Node{x}
	}, double(q.H0, 3, 6), double(q.Noise, 3, 6), double(factors, 3, 3))
	check(t, "noising", got, q.Want)

	for _, c := range golden.Reverse {
		beta, alphaBar := c.steps()
		got, _ := evaluate(t, none, false, func(_ train.Net, in []*graph.Node) []*graph.Node {
			return []*graph.Node{reversed(in[0], in[1], in[2], in[3])}
		},
			double(c.X, 6), double(c.Predicted, 6), double(c.Z, 6), double(backward(beta, alphaBar, c.At), 4))
		check(t, "reverse step", got, c.Want)
	}

	nets := golden.Denoisers
	for name, c := range map[string]goldenNetwork{"mlp": nets.MLP, "mlp_v2": nets.V2, "mlp_v3": nets.V3, "conv2d": nets.Conv2d} {
		d, w, names, grads := c.build(name)
		got, _ := evaluate(t, w, true, func(n train.Net, in []*graph.Node) []*graph.Node {
			out := d.predict(n, in[0], in[1], nil)
			loss := meanSquare(graph.Sub(out, in[2]))
			return append([]*graph.Node{out, loss}, gradients(n, w, loss, names...)...)
		}, double(nets.Input, 3, 6), double([]float64{0, 0.4, 0.9}, 3, 1), double(nets.Target, 3, 6))
		check(t, name, got, []any{c.Output, c.Loss, grads})
	}

	d, w, _, _ := nets.V2.build("mlp_v2")
	d.NoiseSchedule = NoiseSchedule{"linear", golden.Chain.Timesteps, golden.Chain.Start, golden.Chain.End}
	m := Must(train.Open(Device(), w))(t)
	defer m.Close()
	sampler, x := Must(d.Sampler(m, w))(t).(*ddpmSampler), double(golden.Chain.From, 2, 6)
	for at, z := range slices.Backward(golden.Chain.Z) {
		x = Must(sampler.steps[0].Call(x, double(z, 2, 6), double(backward(sampler.beta, sampler.alphaBar, at), 4)))(t)[0]
	}
	check(t, "chain", x.Value(), golden.Chain.Result)

	for mode, want := range map[string]normalised{"scalar": golden.Normalisation.Scalar, "dimension": golden.Normalisation.Dimension} {
		m, latents := newMoments(4, mode), Flat(golden.Normalisation.Latents)
		m.add(latents[:8])
		m.add(latents[8:])
		for i := range latents {
			latents[i] = (latents[i] - m.mean[i%len(m.mean)]) / m.divisors()[i%len(m.mean)]
		}
		check(t, mode, []any{m.mean, latents}, []any{want.Mean, want.Normalised})
	}
}

func TestTheGradientOfANeighbourSumReachesAHub(t *testing.T) {
	column := withReverse([]int32{1, 0, 0, 0, 0, 0}, 6) // more edges end at node 0 than it has room for
	got, _ := evaluate(t, train.NewWeights(), true, func(_ train.Net, in []*graph.Node) []*graph.Node {
		return autodiff.Gradient(graph.ReduceAllSum(graph.Mul(edges{in[1], 1}.sum(in[0]), in[0])), in[0])
	}, double([]float64{1, 2, 3, 4, 5, 6}, 6, 1), tensor(column, len(column), 1))
	Equal(t, "gradient", Flat(got), []float64{2 + 20, 1 + 1, 1, 1, 1, 1})
}
