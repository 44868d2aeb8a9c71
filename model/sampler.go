package model

import (
	"context"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/train"
)

// Denoiser is a diffusion model of latents.
type Denoiser interface {
	Part
	// Sampler compiles the reverse diffusion for a model that was opened on the weights.
	Sampler(m *train.Model, w *train.Weights) (Sampler, error)
}

// Sampler draws latents. It is safe for concurrent use.
type Sampler interface {
	// Sizes returns the length of a latent, and how many are best drawn at once.
	Sizes() (latent, batch int)
	// Sample returns one latent for each stream, one after another.
	Sample(ctx context.Context, draw Draw) ([]float32, error)
}

// Draw asks for a batch of samples.
type Draw struct {
	Streams Streams
	// Spots has a number in [0, 1) for each stream, with which to choose a state or a snapshot. They
	// are spread more evenly than random numbers would be.
	Spots []float64
	// Advance is to be told of each further fraction of the batch's work that is done.
	Advance func(fraction float64)
}

// NewDraw asks for n samples of a seed, from the one numbered first.
func NewDraw(seed int64, first, n int, advance func(fraction float64)) Draw {
	draw := Draw{Streams: make(Streams, n), Spots: make([]float64, n), Advance: advance}
	for i := range n {
		draw.Streams[i] = train.Random(seed, "sample", first+i)
		draw.Spots[i] = spotOf(seed, first+i)
	}
	return draw
}

// Streams holds the random numbers of a batch. Each sample has a stream of its own, so that it
// does not depend on how many others are drawn.
type Streams []*rand.Rand

// Noise returns standard normal numbers [B, size].
func (s Streams) Noise(size int) *tensors.Tensor {
	noise := linalg.New(len(s), size)
	for sample, rng := range s {
		nn.FillNormal(rng, noise.Row(sample))
	}
	return nn.Tensor(noise.Data, len(s), size)
}

// NoiseColumns returns standard normal numbers [size, B].
func (s Streams) NoiseColumns(size int) *tensors.Tensor {
	noise := make([]float32, size*len(s))
	column := make([]float32, size)
	for sample, rng := range s {
		nn.FillNormal(rng, column)
		for row, value := range column {
			noise[row*len(s)+sample] = value
		}
	}
	return nn.Tensor(noise, size, len(s))
}
