package model

import (
	"context"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Decoding runs a trained decoder.
type Decoding struct {
	model     *train.Model
	program   *train.Program
	batch     int
	assembler Assembler // nil if the program gives the atoms themselves
}

// NewDecoding loads a decoder's weights onto a device. Close it when done.
func NewDecoding(device string, parts Registry, weights *train.Weights, p *md.Protein) (*Decoding, error) {
	decoder, err := Load[Decoder](parts, weights, "decoder")
	if err != nil {
		return nil, err
	}
	d := &Decoding{batch: max(1, 2048/len(p.Atoms)) * nn.Tile}
	if guide, ok := decoder.(Guide); ok {
		d.assembler, err = guide.Assembler(p, weights)
		if err != nil {
			return nil, err
		}
	}
	d.model, err = train.Open(device, weights)
	if err != nil {
		return nil, err
	}
	d.program = d.model.Compile(func(n train.Net, latents []*Node) []*Node {
		return []*Node{Transpose(decoder.Decode(n, p, latents[0]), 0, 1)}
	})
	return d, nil
}

// Close frees the device's memory.
func (d *Decoding) Close() { d.model.Close() }

// Decode maps count latents, one after another, to as many structures.
func (d *Decoding) Decode(ctx context.Context, latents []float32, count int) ([]float32, error) {
	all := linalg.Of(latents, len(latents)/count)
	return nn.InBatches(ctx, md.Sequence(count), d.batch, func(rows []int) ([]float32, error) {
		return d.decodeBatch(all.Slice(rows[0], rows[0]+len(rows)))
	})
}

func (d *Decoding) decodeBatch(latents linalg.Matrix) ([]float32, error) {
	points, err := d.program.Floats(nn.Tensor(latents.Data, latents.Rows, latents.Cols))
	if err != nil {
		return nil, err
	}
	if d.assembler != nil {
		guides := linalg.Of(points, len(points)/latents.Rows)
		for i := range latents.Rows {
			d.assembler.Assemble(guides.Row(i), latents.Row(i))
		}
	}
	return points, nil
}

// Reconstruct decodes the stored latents of some frames.
func (d *Decoding) Reconstruct(ctx context.Context, latents *md.Series, rows []int) ([]float32, error) {
	h, err := latents.Gather(rows)
	if err != nil {
		return nil, err
	}
	return d.Decode(ctx, h, len(rows))
}
