package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[DDPM]() }

// DDPM is the paper's diffusion model (Ho, Jain and Abbeel, 2020): a network that predicts the noise
// in a normalised latent.
type DDPM struct {
	Network string `json:"network" oneof:"mlp mlp_v2 mlp_v3 conv2d" doc:"the denoiser"`
	Width   int    `json:"width" min:"0" max:"32768" doc:"hidden width; 0 means 1024, or 64 channels for conv2d"`
	NoiseSchedule
	Normalise      string `json:"normalise" oneof:"dimension scalar" doc:"a mean and deviation for each dimension, or one for all"`
	Part           string `json:"part" oneof:"all backbone side_chain" doc:"the part of a sequential latent to model"`
	Snapshots      int    `json:"snapshots" min:"1" max:"100" doc:"states of the training to sample from in equal shares, the last among them"`
	SnapshotEpochs int    `json:"snapshot_epochs" min:"0" doc:"epochs between them; 0 spreads them over the training's second half"`
	Shape          Block  `json:"shape" param:"-"`
}

// Kind implements Part.
func (*DDPM) Kind() string { return "ddpm" }

// NoiseSchedule says how fast noise is added.
type NoiseSchedule struct {
	Schedule  string  `json:"schedule" oneof:"linear cosine" doc:"cosine (Nichol and Dhariwal, 2021) ignores beta_start and beta_end"`
	Timesteps int     `json:"timesteps" min:"2" max:"100000" doc:"diffusion steps (T)"`
	BetaStart float64 `json:"beta_start" above:"0" below:"1" doc:"variance of the first step's noise"`
	BetaEnd   float64 `json:"beta_end" above:"0" below:"1" doc:"variance of the last step's noise"`
}

// CheckSchedule refuses noise that falls.
func (s NoiseSchedule) CheckSchedule() error {
	if s.Schedule == "linear" && s.BetaStart > s.BetaEnd {
		return errors.New("beta_start is above beta_end; swap them")
	}
	return nil
}

// steps returns each step's beta, and the share of the signal's variance that is left after it.
func (s NoiseSchedule) steps() (beta, alphaBar []float64) {
	beta, alphaBar = floats.Span(make([]float64, s.Timesteps), s.BetaStart, s.BetaEnd), make([]float64, s.Timesteps)
	cosine := func(t int) float64 {
		return math.Pow(math.Cos((float64(t)/float64(s.Timesteps)+0.008)/1.008*math.Pi/2), 2)
	}
	for t := range beta {
		if s.Schedule == "cosine" {
			beta[t] = min(0.999, 1-cosine(t+1)/cosine(t))
		}
		alphaBar[t] = 1 - beta[t]
	}
	return beta, floats.CumProd(alphaBar, alphaBar)
}

// forward returns what noising to step t needs: t/T, and the weights of the latent and of the noise.
func forward(alphaBar []float64, t int) []float64 {
	return []float64{float64(t) / float64(len(alphaBar)), math.Sqrt(alphaBar[t]), math.Sqrt(1 - alphaBar[t])}
}

// noised mixes latents and noise [B, D] by factors [B, 3] from forward, and returns the time feature too.
func noised(h, noise, factors *Node) (x, time *Node) {
	column := func(i int) *Node { return Slice(factors, AxisRange(), AxisElem(i)) }
	return Add(Mul(h, column(1)), Mul(noise, column(2))), column(0)
}

// moments accumulates the mean and population deviation of each column, or of all columns as one.
type moments struct{ count, mean, squares []float64 }

func newMoments(columns int, mode string) *moments {
	if mode == "scalar" {
		columns = 1
	}
	return &moments{make([]float64, columns), make([]float64, columns), make([]float64, columns)}
}

func (m *moments) add(values []float64) {
	for i, v := range values {
		j := i % len(m.mean)
		before := v - m.mean[j]
		m.count[j]++
		m.mean[j] += before / m.count[j]
		m.squares[j] += before * (v - m.mean[j])
	}
}

func (m *moments) divisors() []float64 {
	out := make([]float64, len(m.mean))
	for j := range out {
		out[j] = math.Sqrt(m.squares[j]/m.count[j]) + 1e-9
	}
	return out
}

// Task returns the training. The normalisation comes from the training frames alone, and is stored with the weights.
func (d *DDPM) Task(in Inputs) (train.Task, error) {
	layout, err := LayoutOf(in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	offset, shape := layout.Part(d.Part)
	d.Shape = shape
	read := func(rows []int) ([]float32, error) { return in.Latents.GatherPart(rows, offset, shape.Size()) }
	given, err := newWeights(d)
	if err != nil {
		return train.Task{}, err
	}
	m := newMoments(shape.Size(), d.Normalise)
	for rows := range slices.Chunk(in.Latents.Train, blockRows) {
		h, err := read(rows)
		if err != nil {
			return train.Task{}, err
		}
		m.add(linalg.Convert[float64](h))
	}
	given.Set("mean", linalg.Convert[float32](m.mean), 1, len(m.mean))
	given.Set("deviation", linalg.Convert[float32](m.divisors()), 1, len(m.mean))
	_, alphaBar := d.steps()
	return train.Task{
		Train: in.Latents.Train, HeldOut: in.Latents.HeldOut, Given: given, UsualBatch: 64, Snapshots: d.snapshotSteps,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			h, err := read(rows)
			if err != nil {
				return nil, err
			}
			var factors []float64
			for range rows {
				factors = append(factors, forward(alphaBar, rng.IntN(d.Timesteps))...)
			}
			batch := []*tensors.Tensor{
				tensor(h, len(rows), shape.Size()), tensor(normals(rng, len(h)), len(rows), shape.Size()),
				tensor(linalg.Convert[float32](factors), len(rows), 3),
			}
			return append(batch, d.dropoutMasks(rng, len(rows))...), nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			x, time := noised(Div(Sub(batch[0], n.Fixed("mean")), n.Fixed("deviation")), batch[1], batch[2])
			return meanSquare(Sub(d.predict(n, x, time, batch[3:]), batch[1]))
		},
	}, nil
}

// snapshotSteps counts back from the last step. A training that is too short for them all gives fewer.
func (d *DDPM) snapshotSteps(steps, stepsPerEpoch int) (at []int) {
	interval := d.SnapshotEpochs * stepsPerEpoch
	if interval == 0 {
		interval = max(1, steps/2/d.Snapshots)
	}
	for step := steps - interval; step > 0 && len(at) < d.Snapshots-1; step -= interval {
		at = append(at, step)
	}
	return at
}

func snapshotName(i int) string { return fmt.Sprint("snapshot", i) }

// WithSnapshots returns a training's weights with its snapshots as further parts.
func WithSnapshots(result *train.Result) *train.Weights {
	for i, snapshot := range result.Snapshots {
		result.Weights.Add(snapshotName(i+1)+"/", snapshot)
	}
	return result.Weights
}
