package model

import (
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Decoder turns latents into structures.
type Decoder interface {
	Part
	// Decode maps latents [B, D] to coordinates [3·A, B].
	Decode(n train.Net, p *md.Protein, latents *Node) *Node
}

// comparison is a loss between decoded and true coordinates, both [3·A, B].
type comparison func(n train.Net, got, want *Node) *Node

// decoderTask trains a decoder on latents to which noise of the given deviation is added.
func decoderTask(decoder Decoder, given *train.Weights, d *md.Dataset, latents *md.Series, noise float64, compare comparison) train.Task {
	return train.Task{
		Train: d.Frames.Train, HeldOut: d.Frames.HeldOut, Given: given, UsualBatch: 16,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			h, err := latents.Gather(rows)
			if err != nil {
				return nil, err
			}
			if noise > 0 {
				for i := range h {
					h[i] += float32(noise * rng.NormFloat64())
				}
			}
			x, err := d.Frames.Gather(rows)
			if err != nil {
				return nil, err
			}
			return []*tensors.Tensor{tensor(h, len(rows), latents.RowSize()), tensor(x, len(rows), d.Frames.RowSize())}, nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			return compare(n, decoder.Decode(n, d.Protein, batch[0]), Transpose(batch[1], 0, 1))
		},
	}
}

// Decoding runs a trained decoder.
type Decoding struct {
	*train.Model
	program *train.Program
}

// NewDecoding loads a decoder's weights onto a device. Close it when done.
func NewDecoding(device string, weights *train.Weights, p *md.Protein) (*Decoding, error) {
	decoder, err := Describe[Decoder](weights, "decoder")
	if err != nil {
		return nil, err
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return nil, err
	}
	return &Decoding{m, m.Compile(func(n train.Net, in []*Node) []*Node {
		return []*Node{Transpose(decoder.Decode(n, p, in[0]), 0, 1)}
	})}, nil
}

// Decode maps count latents, one after another, to as many structures.
func (d *Decoding) Decode(latents []float32, count int) ([]float32, error) {
	return d.program.Floats(tensor(latents, count, len(latents)/count))
}
