package model

import (
	"errors"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/train"
)

func init() { register[StateDenoiser]() }

// StateDenoiser denoises a latent, given its state. It starts from the exact posterior of what States
// fitted, in which every torsion already has MD's distribution. A small network for each residue only
// has to learn how torsions and poses go together.
//
// Its graphs keep the batch last: a latent is [P + T, B], for P numbers of poses and T torsions, and
// mixtures are [M, T, B].
type StateDenoiser struct {
	Width        int     `json:"width" min:"0" max:"4096" doc:"width of the network; 0 sizes it to the protein"`
	NoiseMean    float64 `json:"noise_mean" doc:"mean logarithm of the noise level in training"`
	NoiseSpread  float64 `json:"noise_spread" above:"0" doc:"deviation of that logarithm"`
	SamplerSteps int     `json:"sampler_steps" min:"1" max:"1000" doc:"second-order stochastic steps for a sample"`
}

// Kind implements Part.
func (*StateDenoiser) Kind() string { return "state-denoiser" }

// condition is what a batch's states give: the poses' centres [P, B] and the mixtures' log weights [M, T, B].
type condition struct{ centre, logWeights *Node }

func conditionOf(n train.Net, states *Node) condition {
	column := func(name string) *Node { return Transpose(Gather(n.Fixed(name), states), 0, 1) }
	return condition{column("centres"), Reshape(column("log_weights"), dim(n.Fixed("means"), 0), -1, dim(states, 0))}
}

// denoised holds a denoiser's answer in the pieces that its loss needs.
type denoised struct {
	poses, wells      *Node // the Gaussian's answer, and each component's
	odds              odds
	correction, scale *Node // the network's addition to all of the latent, and the unit that it is in
}

// clean returns the latent without the correction, with the components weighed by some odds.
func (d denoised) clean(o odds) *Node { return Concatenate([]*Node{d.poses, o.expect(d.wells)}, 0) }

func splitRows(x *Node, at int) (first, rest *Node) {
	return Slice(x, AxisRange(0, at)), Slice(x, AxisRange(at))
}

// denoise takes noisy latents and their noise levels [1, B], or [1, 1] if all have the same.
func (s *StateDenoiser) denoise(n train.Net, l Layout, x, sigma *Node, c condition) (d denoised) {
	const torsionLeeway = 0.1 // the variance of what the network may have to add to a torsion
	noise := Square(sigma)
	shrink := func(variance *Node) *Node { return Div(variance, Add(variance, noise)) }
	poses, torsions := splitRows(x, dim(c.centre, 0))

	offset, axes, flat := Sub(poses, c.centre), n.Fixed("axes"), shrink(n.Fixed("rest"))
	along := Mul(Einsum("kd,db->kb", axes, offset), Sub(shrink(n.Fixed("variance")), flat))
	d.poses = Add(Add(Mul(offset, flat), Einsum("kd,kb->db", axes, along)), c.centre)

	means, variances := n.Fixed("means"), n.Fixed("variances")
	away := Sub(asRow(torsions), means)
	d.odds = oddsOf(c.logWeights, away, Add(variances, asRow(noise)))
	d.wells = Add(Mul(away, Mul(Square(d.odds.height), variances)), means)

	first := d.clean(d.odds)
	norm := Rsqrt(n.Fixed("total"))
	correction, shift := s.network(n, l, sigma, Mul(first, norm), Mul(Sub(x, first), Reciprocal(sigma)), dim(means, 0))
	d.odds.exponent, d.correction = Add(d.odds.exponent, shift), correction
	local := Concatenate([]*Node{n.Fixed("local"), BroadcastToDims(ConstAs(x, torsionLeeway), len(l.Torsions), 1)}, 0)
	d.scale = Mul(Sqrt(shrink(local)), sigma)
	return d
}

// size settles the width, and returns a batch and a length. Small proteins need more of each, as their
// residues turn further, and can afford it. Few frames would only be learned by heart in a long training.
func (s *StateDenoiser) size(residues, frames int) (batch, steps int) {
	const (
		products   = 6e11 // the budget, in multiplications of the forward pass
		mostEpochs = 80
	)
	if s.Width == 0 {
		s.Width = min(96, max(64, roundUp(int(500/math.Sqrt(float64(residues))), tile)-tile))
	}
	batch = min(128, max(64, roundUp(1280/residues, tile)))
	affordable := max(1500, int(products/float64(residues*batch*s.Width*(s.Width+200))))
	return batch, max(100, min(affordable, 5000, mostEpochs*frames/batch)) / 100 * 100
}

// Task returns the training.
func (s *StateDenoiser) Task(in Inputs) (train.Task, error) {
	latents, states := in.Latents, in.Prior
	batch, steps := s.size(latents.RowShape()[0], len(latents.Train))
	given, err1 := newWeights(s)
	layout, err2 := LayoutOf(states)
	scale, err3 := states.Floats("scale")
	state, err4 := states.Floats("state")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return train.Task{}, err
	}
	given.Add("", &train.Weights{Tensors: states.Tensors})
	given.Notes[layoutNote] = states.Notes[layoutNote]
	delete(given.Tensors, "state") // a model holds nothing about single frames
	reader := newScaled(latents, layout, scale)
	return train.Task{
		Train: latents.Train, HeldOut: latents.HeldOut, Given: given, UsualBatch: batch, UsualSteps: steps,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			y, err := reader.read(rows)
			if err != nil {
				return nil, err
			}
			sigma, states := make([]float32, len(rows)), make([]int32, len(rows))
			for i, row := range rows {
				sigma[i], states[i] = float32(math.Exp(s.NoiseMean+s.NoiseSpread*rng.NormFloat64())), int32(state[row])
			}
			return []*tensors.Tensor{
				tensor(y.Data, y.Rows, y.Cols), tensor(normals(rng, len(y.Data)), y.Cols, y.Rows),
				tensor(sigma, 1, y.Rows), tensor(states, y.Rows, 1),
			}, nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			return s.loss(n, layout, Transpose(batch[0], 0, 1), batch[1], batch[2], conditionOf(n, batch[3]))
		},
	}, nil
}

// loss teaches the two outputs apart. The odds learn which components the clean torsions lie in, by
// cross-entropy, and the correction learns what is left once that is known. Their sum is still the posterior mean.
func (s *StateDenoiser) loss(n train.Net, l Layout, y, noise, sigma *Node, c condition) *Node {
	d := s.denoise(n, l, Add(y, Mul(noise, sigma)), sigma, c)
	_, torsions := splitRows(y, dim(c.centre, 0))
	truth := oddsOf(n.Fixed("overall_log_weights"), Sub(asRow(torsions), n.Fixed("means")), n.Fixed("variances"))
	exponent, value := d.odds.lowered()
	entropy := Sub(Log(Div(ReduceSum(value, 0), truth.expect(d.odds.height))), truth.expect(exponent))
	return Add(meanSquare(Sub(d.correction, Div(Sub(y, d.clean(truth)), d.scale))), ReduceAllMean(ReduceMean(entropy, 0)))
}
