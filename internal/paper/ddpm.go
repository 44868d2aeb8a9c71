package paper

import (
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// DDPM is the paper's diffusion model (Ho, Jain and Abbeel, 2020): a network that predicts the noise
// in a normalised latent.
type DDPM struct {
	Network string `json:"network" oneof:"mlp mlp_v2 mlp_v3 conv2d" doc:"the denoiser"`
	Width   int    `json:"width" min:"0" max:"32768" doc:"hidden width; 0 means 1024, or 64 channels for conv2d"`
	NoiseSchedule
	Normalise      string      `json:"normalise" oneof:"dimension scalar" doc:"a mean and deviation for each dimension, or one for all"`
	Section        string      `json:"part" oneof:"all backbone side_chain" doc:"the part of a sequential latent to model"`
	Snapshots      int         `json:"snapshots" min:"1" max:"100" doc:"states of the training to sample from in equal shares, the last among them"`
	SnapshotEpochs int         `json:"snapshot_epochs" min:"0" doc:"epochs between them; 0 spreads them over the training's second half"`
	Shape          model.Block `json:"shape" param:"-"`
}

// Kind implements model.Part.
func (*DDPM) Kind() string { return "ddpm" }

// normalisation is what a DDPM's weights hold besides those that learn. Both are [1, D] or [1, 1].
type normalisation struct {
	Mean      model.Tensor `tensor:"mean"`
	Deviation model.Tensor `tensor:"deviation"`
}

// latentReader returns the modelled section of some frames' latents.
type latentReader func(rows []int) ([]float32, error)

// Task returns the training. The normalisation comes from the training frames alone.
func (d *DDPM) Task(in model.Inputs) (train.Task, error) {
	pool, err := model.Read[model.Shaped](in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	offset, shape := pool.Latent.Section(d.Section)
	d.Shape = shape
	read := func(rows []int) ([]float32, error) { return in.Latents.GatherPart(rows, offset, shape.Size()) }
	measured, err := d.measure(read, in.Latents.Train)
	if err != nil {
		return train.Task{}, err
	}
	given, err := model.NewWeights(d, measured)
	if err != nil {
		return train.Task{}, err
	}
	schedule := d.variances()
	return train.Task{
		Train:      in.Latents.Train,
		HeldOut:    in.Latents.HeldOut,
		Given:      given,
		UsualBatch: 64,
		Snapshots:  d.snapshotUpdates,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			latents, err := read(rows)
			if err != nil {
				return nil, err
			}
			return d.batch(latents, schedule, rng), nil
		},
		Loss: d.loss,
	}, nil
}

func (d *DDPM) measure(read latentReader, rows []int) (normalisation, error) {
	const blockRows = 512
	m := newMoments(d.Shape.Size(), d.Normalise)
	for block := range slices.Chunk(rows, blockRows) {
		latents, err := read(block)
		if err != nil {
			return normalisation{}, err
		}
		m.add(linalg.Convert[float64](latents))
	}
	return normalisation{
		Mean:      model.NewTensor(linalg.Convert[float32](m.mean), 1, len(m.mean)),
		Deviation: model.NewTensor(linalg.Convert[float32](m.deviations()), 1, len(m.mean)),
	}, nil
}

// batch draws a timestep and noise for each latent, and returns what loss takes.
func (d *DDPM) batch(latents []float32, schedule variances, rng *rand.Rand) []*tensors.Tensor {
	size := d.Shape.Size()
	rows := len(latents) / size
	var factors []float64
	for range rows {
		factors = append(factors, schedule.forward(rng.IntN(d.Timesteps))...)
	}
	noise := nn.Normals(rng, len(latents))
	batch := []*tensors.Tensor{
		nn.Tensor(latents, rows, size),
		nn.Tensor(noise, rows, size),
		nn.Tensor(linalg.Convert[float32](factors), rows, 3),
	}
	return append(batch, d.dropoutMasks(rng, rows)...)
}

func (d *DDPM) loss(n train.Net, batch []*Node) *Node {
	latents, noise, factors, masks := batch[0], batch[1], batch[2], batch[3:]
	fixed := model.Fixed[normalisation](n)
	centred := Sub(latents, fixed.Mean.Node())
	normalised := Div(centred, fixed.Deviation.Node())
	x, time := noised(normalised, noise, factors)
	predicted := d.predict(n, x, time, masks)
	return nn.MeanSquare(Sub(predicted, noise))
}

// snapshotUpdates counts back from the training's end. One that is too short for them all gives fewer.
func (d *DDPM) snapshotUpdates(updates, updatesPerEpoch int) []int {
	interval := d.SnapshotEpochs * updatesPerEpoch
	if interval == 0 {
		interval = max(1, updates/2/d.Snapshots)
	}
	var chosen []int
	for update := updates - interval; update > 0 && len(chosen) < d.Snapshots-1; update -= interval {
		chosen = append(chosen, update)
	}
	return chosen
}
