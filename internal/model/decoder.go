package model

import (
	"context"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Decoder turns latents into structures.
type Decoder interface {
	Part
	// Decode maps latents [B, D] to coordinates [3·A, B].
	Decode(n train.Net, p *md.Protein, latents *Node) *Node
}

// guiding is a decoder whose points are only a guide, along which the atoms are then assembled.
type guiding interface {
	assembler(p *md.Protein, w *train.Weights) (*assembler, error)
}

// partial is a decoder whose training moves only some atoms.
type partial interface {
	// moves returns those atoms, and the range of torsion kinds that they decide.
	moves(p *md.Protein) (atoms []int, first, last md.TorsionKind)
}

// coordinateRows returns the rows of some atoms in coordinates [3·A, B].
func coordinateRows(atoms []int) []int {
	rows := make([]int, 3*len(atoms))
	for i := range rows {
		rows[i] = 3*atoms[i/3] + i%3
	}
	return rows
}

// comparison is a loss between decoded and true coordinates, both [3·A, B]. Chance is a scalar, drawn
// evenly from [0, 1) for each training batch, and 0 otherwise.
type comparison func(got, want, chance *Node) *Node

// coordinateLoss is the mean squared error over the atoms that a decoder's training moves.
func coordinateLoss(decoder Decoder, p *md.Protein) comparison {
	return func(got, want, _ *Node) *Node {
		if some, ok := decoder.(partial); ok {
			atoms, _, _ := some.moves(p)
			return meanSquare(rowsAt(Sub(got, want), coordinateRows(atoms)))
		}
		return meanSquare(Sub(got, want))
	}
}

// latentsAndFrames returns some frames' latents [B, D] and coordinates [B, 3·A].
func latentsAndFrames(in Inputs, rows []int) ([]*tensors.Tensor, error) {
	h, err := in.Latents.Gather(rows)
	if err != nil {
		return nil, err
	}
	x, err := in.Frames.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	return []*tensors.Tensor{tensor(h, len(rows), len(h)/len(rows)), tensor(x, len(rows), len(in.Frames.Mean))}, nil
}

// decoderTask trains a decoder on the frames and their latents.
func decoderTask(decoder Decoder, given *train.Weights, in Inputs, compare comparison) train.Task {
	d := in.Frames
	return train.Task{
		Train: d.Frames.Train, HeldOut: d.Frames.HeldOut, Given: given, UsualBatch: 16,
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			batch, err := latentsAndFrames(in, rows)
			if err != nil {
				return nil, err
			}
			return append(batch, tensors.FromScalar(rng.Float32())), nil
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			chance := batch[2]
			if !n.Training() {
				chance = ZerosLike(chance)
			}
			return compare(decoder.Decode(n, d.Protein, batch[0]), Transpose(batch[1], 0, 1), chance)
		},
	}
}

// Decoding runs a trained decoder.
type Decoding struct {
	*train.Model
	program   *train.Program
	batch     int
	assembler *assembler // nil if the program gives the atoms themselves
}

// NewDecoding loads a decoder's weights onto a device. Close it when done.
func NewDecoding(device string, weights *train.Weights, p *md.Protein) (*Decoding, error) {
	decoder, err := Describe[Decoder](weights, "decoder")
	if err != nil {
		return nil, err
	}
	var a *assembler
	if g, ok := decoder.(guiding); ok {
		if a, err = g.assembler(p, weights); err != nil {
			return nil, err
		}
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return nil, err
	}
	return &Decoding{m, m.Compile(func(n train.Net, in []*Node) []*Node {
		return []*Node{Transpose(decoder.Decode(n, p, in[0]), 0, 1)}
	}), max(1, 2048/len(p.Atoms)) * tile, a}, nil
}

// Decode maps count latents, one after another, to as many structures.
func (d *Decoding) Decode(ctx context.Context, latents []float32, count int) ([]float32, error) {
	size := len(latents) / count
	return inBatches(ctx, md.Sequence(count), d.batch, func(rows []int) ([]float32, error) {
		own := linalg.Of(latents, size).Slice(rows[0], rows[0]+len(rows))
		points, err := d.program.Floats(tensor(own.Data, own.Rows, size))
		if err != nil || d.assembler == nil {
			return points, err
		}
		for i := range own.Rows {
			d.assembler.assemble(linalg.Of(points, len(points)/own.Rows).Row(i), own.Row(i))
		}
		return points, nil
	})
}

// Reconstructing returns the function that decodes the latents of some frames.
func (d *Decoding) Reconstructing(latents *md.Series) func(ctx context.Context, rows []int) ([]float32, error) {
	return func(ctx context.Context, rows []int) ([]float32, error) {
		h, err := latents.Gather(rows)
		if err != nil {
			return nil, err
		}
		return d.Decode(ctx, h, len(rows))
	}
}
