package model

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[StateDenoiser]() }

// StateDenoiser denoises a latent's offset from the centre of its state: the exact posterior mean of
// the Gaussian that States fitted, plus a small network for each residue, which only has to learn
// what is not Gaussian.
type StateDenoiser struct {
	Width        int     `json:"width" min:"0" max:"4096" doc:"width of the network; 0 sizes it to the protein"`
	NoiseMean    float64 `json:"noise_mean" doc:"mean logarithm of the noise level in training"`
	NoiseSpread  float64 `json:"noise_spread" above:"0" doc:"deviation of that logarithm"`
	SamplerSteps int     `json:"sampler_steps" min:"1" max:"1000" doc:"second-order stochastic steps for a sample"`
}

// Kind implements Part.
func (*StateDenoiser) Kind() string { return "state-denoiser" }

// denoise takes noisy offsets x [B, D], their noise levels [B, 1] and their centres [B, D]. It returns
// the Gaussian's answer, and the network's correction together with the scale that it is in.
func (s *StateDenoiser) denoise(n train.Net, x, sigma, centre *Node) (gaussian, correction, scale *Node) {
	shrink := func(variance *Node) *Node { return Div(variance, Add(variance, Square(sigma))) }
	axes, flat := n.Fixed("axes"), shrink(n.Fixed("rest"))
	along := Mul(Einsum("bd,kd->bk", x, axes), Sub(shrink(asRow(n.Fixed("variance"))), flat))
	gaussian = Add(Mul(x, flat), Einsum("bk,kd->bd", along, axes))

	residues, size := dim(n.Fixed("shape"), 0), dim(n.Fixed("shape"), 1)
	phase := Mul(Log(sigma), ConstAs(x, [][]float64{{0.4, 0.8, 1.6, 3.2}}))
	level := activation.Swish(linear(n.In("level"), join(Sin(phase), Cos(phase)), s.Width))
	byLevel := func(name string, width int) *Node { return asRow(linear(n.In(name), level, width)) }

	norm := asRow(Rsqrt(n.Fixed("total")))
	noise := byResidue(Div(Sub(x, gaussian), sigma), residues)
	seen := append(withNeighbours(byResidue(Mul(Add(gaussian, centre), norm), residues)), noise, byResidue(Mul(centre, norm), residues))
	h := perResidue(n.In("first"), s.Width, seen...)
	h = activation.Swish(Add(Mul(h, OnePlus(byLevel("gain", s.Width))), byLevel("shift", s.Width)))
	h = Add(h, activation.Swish(Add(linear(n.In("second"), h, s.Width), byLevel("second_shift", s.Width))))
	h = Add(h, activation.Swish(linear(n.In("third"), h, s.Width)))
	last := func(name string, x *Node) *Node {
		return Einsum("roi,rbi->rob", n.Param(name, train.Fill(0), residues, size, dim(x, 2)), x)
	}
	out := Add(last("last", h), last("skip", Mul(noise, OnePlus(byLevel("skip_gain", size)))))
	out = Mul(out, OnePlus(Transpose(byLevel("out_gain", size), 1, 2)))
	return gaussian, Transpose(Reshape(out, -1, dim(x, 0)), 0, 1), Mul(Sqrt(shrink(asRow(n.Fixed("local")))), sigma)
}

func centresOf(n train.Net, states *Node) *Node { return Gather(n.Fixed("centres"), states) }

// size settles the width, and returns a batch and a length. Small proteins need more of each, as their
// residues turn further, and can afford it.
func (s *StateDenoiser) size(residues int) (batch, steps int) {
	const products = 2.2e11 // the budget, in multiplications of the forward pass
	if s.Width == 0 {
		s.Width = min(128, max(64, roundUp(int(1000/math.Sqrt(float64(residues))), tile)-tile))
	}
	batch = min(128, max(32, roundUp(640/residues, tile)))
	return batch, min(8000, max(4000, int(products/float64(residues*batch*s.Width*(2*s.Width+76)))/500*500))
}

// Task returns the training. The loss is 1 or so where the network adds nothing to the Gaussian.
func (s *StateDenoiser) Task(in Inputs) (train.Task, error) {
	latents, states := in.Latents, in.Prior
	batch, steps := s.size(latents.RowShape()[0])
	given, err := newWeights(s)
	if err != nil {
		return train.Task{}, err
	}
	given.Add("", &train.Weights{Tensors: states.Tensors})
	delete(given.Tensors, "state") // a model holds nothing about single frames
	given.Set("shape", make([]float32, latents.RowSize()), latents.RowShape()...)
	scale, err1 := states.Floats("scale")
	centres, err2 := states.Floats("centres")
	state, err3 := states.Floats("state")
	if err := errors.Join(err1, err2, err3); err != nil {
		return train.Task{}, err
	}
	o := &offsets{latents, scale, linalg.Of(centres, len(scale)), state}
	return train.Task{
		Train: latents.Train, HeldOut: latents.HeldOut, Given: given, UsualBatch: batch, UsualSteps: steps,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			y, err := o.read(rows)
			if err != nil {
				return nil, err
			}
			sigma, states := make([]float32, len(rows)), make([]int32, len(rows))
			for i, row := range rows {
				sigma[i], states[i] = float32(math.Exp(s.NoiseMean+s.NoiseSpread*rng.NormFloat64())), int32(state[row])
			}
			return []*tensors.Tensor{
				tensor(y.Data, y.Rows, y.Cols), tensor(normals(rng, len(y.Data)), y.Rows, y.Cols),
				tensor(sigma, y.Rows, 1), tensor(states, y.Rows, 1),
			}, nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			y, noise, sigma := batch[0], batch[1], batch[2]
			gaussian, correction, scale := s.denoise(n, Add(y, Mul(noise, sigma)), sigma, centresOf(n, batch[3]))
			return meanSquare(Sub(correction, Div(Sub(y, gaussian), scale)))
		},
	}, nil
}

// stateSampler solves the reverse diffusion with DPM-Solver++(2M) in its stochastic form (Lu et al., 2022).
type stateSampler struct {
	levels              []float64
	cumulative          []float64 // of the states' populations
	size, rank, batch   int
	start, step, finish *train.Program
}

// Sampler implements Denoiser.
func (s *StateDenoiser) Sampler(m *train.Model, w *train.Weights) (Sampler, error) {
	const highest, lowest, bend = 8, 0.03, 5
	population, err1 := w.Floats("population")
	scale, err2 := w.Floats("scale")
	variance, err3 := w.Floats("variance")
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	d := &stateSampler{size: len(scale), rank: len(variance)}
	d.batch = min(max(4096/w.Tensors["shape"].Shape().Dim(0)/tile*tile, tile), 128) // to stay in a core's cache
	d.cumulative = floats.CumSum(make([]float64, len(population)), linalg.Convert[float64](population))
	d.levels = floats.Span(make([]float64, s.SamplerSteps+1), math.Pow(highest, 1.0/bend), math.Pow(lowest, 1.0/bend))
	for i, root := range d.levels {
		d.levels[i] = math.Pow(root, bend)
	}
	clean := func(n train.Net, x, sigma, states *Node) *Node {
		gaussian, correction, scale := s.denoise(n, x, BroadcastToDims(sigma, dim(x, 0), 1), centresOf(n, states))
		return Add(gaussian, Mul(correction, scale))
	}
	d.start = m.Compile(func(n train.Net, in []*Node) []*Node {
		rest := n.Fixed("rest")
		along := Mul(in[1], asRow(Sqrt(MaxScalar(Sub(n.Fixed("variance"), rest), 0))))
		x := Add(Mul(in[0], Sqrt(AddScalar(rest, highest*highest))), Einsum("bk,kd->bd", along, n.Fixed("axes")))
		return []*Node{x, ZerosLike(x)}
	})
	d.step = m.Compile(func(n train.Net, in []*Node) []*Node {
		x, before, states, noise := in[0], in[1], in[2], in[3]
		factor := func(i int) *Node { return scalarAt(in[4], i) }
		now := clean(n, x, factor(0), states)
		return []*Node{Add(Add(Mul(x, factor(1)), Mul(now, factor(2))), Add(Mul(before, factor(3)), Mul(noise, factor(4)))), now}
	})
	d.finish = m.Compile(func(n train.Net, in []*Node) []*Node {
		y := Add(clean(n, in[0], Scalar(n.Graph(), in[0].DType(), lowest), in[1]), centresOf(n, in[1]))
		return []*Node{Div(y, asRow(n.Fixed("scale")))}
	})
	return d, nil
}

// factors returns step i's noise level, then the weights of x, the denoised x, the one before, and fresh noise.
func (d *stateSampler) factors(i int) []float32 {
	high, low := d.levels[i], d.levels[i+1]
	share, slope, churn := 1-low*low/(high*high), 0.0, 1.0
	if i > 0 {
		slope = 0.5 * math.Log(high/low) / math.Log(d.levels[i-1]/high)
	}
	if low > 0.5 { // makes up for the variance that finite steps lose
		churn = 1.03
	}
	return linalg.Convert[float32]([]float64{high, 1 - share, share * (1 + slope), -share * slope, low * math.Sqrt(share) * churn})
}

// Sizes implements Sampler.
func (d *stateSampler) Sizes() (latent, batch int) { return d.size, d.batch }

// Sample implements Sampler.
func (d *stateSampler) Sample(ctx context.Context, draw Draw) ([]float32, error) {
	streams := draw.Streams
	drawn := make([]int32, len(streams))
	for i, rng := range streams {
		state, _ := slices.BinarySearch(d.cumulative, (1-rng.Float64())*d.cumulative[len(d.cumulative)-1])
		drawn[i] = int32(state)
	}
	states := tensor(drawn, len(drawn), 1)
	now, err := d.start.Call(streams.noise(d.size), streams.noise(d.rank))
	for i := 0; i < len(d.levels)-1 && err == nil; i++ {
		before, noise := now, streams.noise(d.size)
		now, err = d.step.Call(before[0], before[1], states, noise, tensors.FromValue(d.factors(i)))
		err = errors.Join(err, ctx.Err(), train.Free(before[0], before[1], noise))
		draw.Advance(1 / float64(len(d.levels)-1))
	}
	if err != nil {
		return nil, err
	}
	latents, err := d.finish.Floats(now[0], states)
	return latents, errors.Join(err, train.Free(now[1]))
}
