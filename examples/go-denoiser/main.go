// Command go-denoiser is ldfpg with one denoiser more: a small MLP in the form of Karras et al. (2022).
//
// In shapes, B is the batch and D the length of a frame's latent.
package main

import (
	"context"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/cli"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

func main() { cli.Main(denoiserStep) }

var denoiserStep = step.Define(step.Info{
	Name:        "mlp-denoiser",
	Version:     1,
	Doc:         "Trains a small MLP to denoise any latents.",
	Inputs:      []step.Input{{Name: "latents", Kind: "latents"}},
	Makes:       []string{"a denoiser"},
	Accelerated: true,
	Resumable:   true,
	// This lets the sample step and the sample command load the weights that the step leaves.
	Provides: []any{&Denoiser{}},
}, params{
	Denoiser: Denoiser{Width: 256, Timesteps: 24},
	Options:  train.Defaults(2000, 64, 3e-3),
}, run)

type params struct {
	Denoiser
	train.Options
}

// Denoiser is the part of the model. Its fields are stored with its weights.
type Denoiser struct {
	Width     int `json:"width" min:"1" doc:"width of the hidden layers"`
	Timesteps int `json:"timesteps" min:"2" doc:"noise levels that a sample goes through"`
}

// Kind implements model.Part.
func (*Denoiser) Kind() string { return "mlp-denoiser" }

// statistics are stored with the weights too. The network sees latents at zero mean and unit variance.
type statistics struct {
	Mean      model.Tensor `tensor:"mean"`      // [1, D]
	Deviation model.Tensor `tensor:"deviation"` // [1, D]
}

func run(ctx context.Context, job *step.Job, p params) error {
	latents, err := md.OpenSeries(job.Inputs["latents"].Path(model.LatentsArray))
	if err != nil {
		return err
	}
	measured, err := measure(latents)
	if err != nil {
		return err
	}
	given, err := model.NewWeights(&p.Denoiser, measured)
	if err != nil {
		return err
	}
	// The job brings the device, the checkpoints and the share of the training that a sweep wants.
	result, err := train.Run(ctx, job, p.Options, train.Task{
		Train:   latents.Train,
		HeldOut: latents.HeldOut,
		Given:   given,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			return makeBatch(latents, rows, rng)
		},
		Loss: p.loss,
	})
	if err != nil {
		return err
	}
	if err := result.Weights.Save(job.Path(model.WeightsFile)); err != nil {
		return err
	}
	// The report and the dashboard draw the curve in this file.
	if err := job.WriteJSON("curve.json", result.Curve); err != nil {
		return err
	}
	last := result.Curve[len(result.Curve)-1]
	return job.SetMetrics(map[string]float64{"train_steps": float64(last.Step), "held_out.loss": last.HeldOut})
}

// measure takes the statistics from up to 1,000 training frames.
func measure(latents *md.Series) (statistics, error) {
	rows := train.Spread(latents.Train, min(1000, len(latents.Train)))
	values, err := latents.Gather(rows)
	if err != nil {
		return statistics{}, err
	}
	size := latents.RowSize()
	mean, deviation := make([]float32, size), make([]float32, size)
	for column := range size {
		var sum, squares float64
		for row := range rows {
			value := float64(values[row*size+column])
			sum += value
			squares += value * value
		}
		average := sum / float64(len(rows))
		variance := squares/float64(len(rows)) - average*average
		mean[column] = float32(average)
		deviation[column] = float32(math.Sqrt(max(variance, 1e-12))) // Some columns never change.
	}
	return statistics{Mean: model.NewTensor(mean, 1, size), Deviation: model.NewTensor(deviation, 1, size)}, nil
}

// makeBatch returns latents [B, D], noise [B, D] and its levels [B, 1].
func makeBatch(latents *md.Series, rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
	values, err := latents.Gather(rows)
	if err != nil {
		return nil, err
	}
	noise := make([]float32, len(values))
	for i := range noise {
		noise[i] = float32(rng.NormFloat64())
	}
	sigma := make([]float32, len(rows))
	for i := range sigma {
		sigma[i] = float32(math.Exp(1.2 * rng.NormFloat64()))
	}
	return []*tensors.Tensor{
		tensors.FromFlatDataAndDimensions(values, len(rows), latents.RowSize()),
		tensors.FromFlatDataAndDimensions(noise, len(rows), latents.RowSize()),
		tensors.FromFlatDataAndDimensions(sigma, len(rows), 1),
	}, nil
}

func (d *Denoiser) loss(n train.Net, batch []*Node) *Node {
	latents, noise, sigma := batch[0], batch[1], batch[2]
	fixed := model.Fixed[statistics](n)
	clean := Div(Sub(latents, fixed.Mean.Node()), fixed.Deviation.Node())
	noisy := Add(clean, Mul(noise, sigma))
	squaredError := Square(Sub(d.denoise(n, noisy, sigma), clean))
	// With this weight, a network that gives only zeros has a loss of about 1 at every level.
	weight := OnePlus(Reciprocal(Square(sigma)))
	return ReduceAllMean(ReduceMean(Mul(squaredError, weight), 0))
}

// denoise is the best guess for a standard Gaussian, and the network's correction of it.
func (d *Denoiser) denoise(n train.Net, x, sigma *Node) *Node {
	variance := OnePlus(Square(sigma))
	unit := Rsqrt(variance)
	h := Concatenate([]*Node{Mul(x, unit), Log(sigma)}, 1)
	h = activation.Swish(dense(n.In("first"), h, d.Width, 1))
	h = activation.Swish(dense(n.In("second"), h, d.Width, 1))
	correction := dense(n.In("last"), h, x.Shape().Dim(1), 0)
	return Add(Div(x, variance), Mul(correction, Mul(sigma, unit)))
}

// dense is a linear layer. With a gain of 0 its output starts at zero.
func dense(n train.Net, x *Node, outputs int, gain float64) *Node {
	inputs := x.Shape().Dim(1)
	weight := n.Param("weight", train.Normal(gain/math.Sqrt(float64(inputs))), inputs, outputs)
	bias := n.Param("bias", train.Fill(0), 1, outputs)
	return Add(Einsum("bi,io->bo", x, weight), bias)
}

// sampler follows the probability flow from noise to latents, by the exact update for a standard
// Gaussian plus an Euler step for what the network adds to it.
type sampler struct {
	size, timesteps int
	descend, finish *train.Program
}

// Sampler implements model.Denoiser.
func (d *Denoiser) Sampler(m *train.Model, w *train.Weights) (model.Sampler, error) {
	stored, err := model.Read[statistics](w)
	if err != nil {
		return nil, err
	}
	// Between timesteps, a latent is kept at unit variance: y = x / √(1 + σ²).
	descend := m.Compile(func(n train.Net, in []*Node) []*Node {
		y, level, nextLevel := in[0], in[1], in[2]
		variance := OnePlus(Square(level))
		x := Mul(y, Sqrt(variance))
		sigma := BroadcastToDims(level, y.Shape().Dim(0), 1)
		learned := Sub(d.denoise(n, x, sigma), Div(x, variance))
		move := Mul(learned, OneMinus(Div(nextLevel, level)))
		return []*Node{Add(y, Mul(move, Rsqrt(OnePlus(Square(nextLevel)))))}
	})
	finish := m.Compile(func(n train.Net, in []*Node) []*Node {
		fixed := model.Fixed[statistics](n)
		return []*Node{Add(Mul(in[0], fixed.Deviation.Node()), fixed.Mean.Node())}
	})
	return &sampler{size: len(stored.Mean.Values), timesteps: d.Timesteps, descend: descend, finish: finish}, nil
}

// Sizes implements model.Sampler.
func (s *sampler) Sizes() (latent, batch int) { return s.size, 64 }

// level falls from 10 to 0.02, by one factor for each timestep.
func (s *sampler) level(timestep int) *tensors.Tensor {
	const highest, lowest = 10, 0.02
	time := float64(timestep) / float64(s.timesteps)
	return tensors.FromScalar(float32(highest * math.Pow(lowest/highest, time)))
}

// Sample implements model.Sampler. All its randomness comes from the draw, so a seed repeats.
func (s *sampler) Sample(ctx context.Context, draw model.Draw) ([]float32, error) {
	y := draw.Streams.Noise(s.size)
	for timestep := range s.timesteps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		outputs, err := s.descend.Consume(y, s.level(timestep), s.level(timestep+1))
		if err != nil {
			return nil, err
		}
		y = outputs[0]
		draw.Advance(1 / float64(s.timesteps))
	}
	return s.finish.Floats(y)
}
