package model

import (
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Decoder turns latents into structures.
type Decoder interface {
	Part
	// Decode maps latents [B, D] to coordinates [3·A, B].
	Decode(n train.Net, p *md.Protein, latents *Node) *Node
}

// Guide is a decoder whose points only guide an assembler, which then places the atoms.
type Guide interface {
	Decoder
	Assembler(p *md.Protein, w *train.Weights) (Assembler, error)
}

// Assembler builds structures along guides. It is safe for concurrent use.
type Assembler interface {
	// Assemble replaces the points that were decoded from a latent with the structure.
	Assemble(guide, latent []float32)
}

// Comparison is a loss between decoded and true coordinates, both [3·A, B]. Chance is a scalar that is
// drawn evenly from [0, 1) for each training batch, and is 0 otherwise.
type Comparison func(got, want, chance *Node) *Node

// Gather returns some frames' latents [B, D] and coordinates [B, 3·A].
func (in Inputs) Gather(rows []int) (latents, frames *tensors.Tensor, err error) {
	h, err := in.Latents.Gather(rows)
	if err != nil {
		return nil, nil, err
	}
	x, err := in.Frames.Frames.Gather(rows)
	if err != nil {
		return nil, nil, err
	}
	latents = nn.Tensor(h, len(rows), in.Latents.RowSize())
	frames = nn.Tensor(x, len(rows), len(in.Frames.Mean))
	return latents, frames, nil
}

// DecoderTask returns the training of a decoder on the frames and their latents, from given weights.
func DecoderTask(decoder Decoder, given *train.Weights, in Inputs, compare Comparison) train.Task {
	d := in.Frames
	return train.Task{
		Train:      d.Frames.Train,
		HeldOut:    d.Frames.HeldOut,
		Given:      given,
		UsualBatch: 16,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			latents, frames, err := in.Gather(rows)
			if err != nil {
				return nil, err
			}
			chance := tensors.FromScalar(rng.Float32())
			return []*tensors.Tensor{latents, frames, chance}, nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			latents, frames, chance := batch[0], batch[1], batch[2]
			if !n.Training() {
				chance = ZerosLike(chance)
			}
			got := decoder.Decode(n, d.Protein, latents)
			want := Transpose(frames, 0, 1)
			return compare(got, want, chance)
		},
	}
}
