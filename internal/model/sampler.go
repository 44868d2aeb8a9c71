package model

import (
	"context"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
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
	// Sample returns one latent for each stream.
	Sample(ctx context.Context, draw Draw) ([]float32, error)
}

// Draw asks for a batch of samples.
type Draw struct {
	Streams Streams
	Spots   []float64           // one for each stream, in [0, 1), to choose a state or a snapshot with
	Advance func(share float64) // is told of each share of the batch's work that is done
}

// NewDraw asks for n samples of a seed, from the one numbered first.
func NewDraw(seed int64, first, n int, advance func(share float64)) Draw {
	draw := Draw{make(Streams, n), make([]float64, n), advance}
	for i := range draw.Streams {
		draw.Streams[i] = train.Random(seed, "sample", first+i)
		draw.Spots[i] = spotOf(seed, first+i)
	}
	return draw
}

// Streams holds the random numbers of a batch. Each sample has a stream of its own, so that it
// does not depend on how many others are drawn.
type Streams []*rand.Rand

// noise returns standard normal numbers [B, size].
func (s Streams) noise(size int) *tensors.Tensor {
	out := linalg.New(len(s), size)
	for i, rng := range s {
		fillNormal(rng, out.Row(i))
	}
	return tensor(out.Data, len(s), size)
}

// columns returns standard normal numbers [size, B].
func (s Streams) columns(size int) *tensors.Tensor {
	out, own := make([]float32, size*len(s)), make([]float32, size)
	for i, rng := range s {
		fillNormal(rng, own)
		for j, v := range own {
			out[j*len(s)+i] = v
		}
	}
	return tensor(out, size, len(s))
}
