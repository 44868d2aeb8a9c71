package model

import (
	"context"
	"errors"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

// window returns the half-open range of the n positions that cell i of so many covers. Windows overlap
// where the sizes do not divide.
func window(i, cells, n int) (first, end int) { return i * n / cells, ((i+1)*n + cells - 1) / cells }

// average appends the adaptive 2-D average pooling of a matrix, as PyTorch defines it.
func average[T geom.Float](out, matrix []T, columns int, to Block) []T {
	for cell := range to.Size() {
		top, bottom := window(cell/to.Width, to.Height, len(matrix)/columns)
		left, right := window(cell%to.Width, to.Width, columns)
		sum := 0.0
		for row := top; row < bottom; row++ {
			for _, v := range matrix[row*columns+left : row*columns+right] {
				sum += float64(v)
			}
		}
		out = append(out, T(sum/float64((bottom-top)*(right-left))))
	}
	return out
}

// averaging returns a pooling that has no parameters, and treats each frame's Z alike.
func averaging(p Pool, e *Embedder, layout Layout, pool func(z linalg.Matrix) []float32) (*Pooling, error) {
	weights, err := newWeights(p)
	return &Pooling{layout, weights, func(ctx context.Context, z []float32) ([]float32, error) {
		frames := linalg.Of(z, len(e.data.Atoms)*e.Latent)
		out := linalg.New(frames.Rows, layout.Size())
		return out.Data, parallel.Each(ctx, frames.Rows, func(f int) { copy(out.Row(f), pool(linalg.Of(frames.Row(f), e.Latent))) })
	}}, err
}

// BlindPool averages all of Z down to one small matrix.
type BlindPool struct{ Block }

// Kind implements Part.
func (*BlindPool) Kind() string { return "blind-pool" }

// Fit implements Pool.
func (p *BlindPool) Fit(_ context.Context, e *Embedder, _ *md.Dataset) (*Pooling, error) {
	return averaging(p, e, Layout{Block: p.Block}, func(z linalg.Matrix) []float32 { return average(nil, z.Data, z.Cols, p.Block) })
}

// SequentialPool averages the backbone's rows of Z and the side chains' apart.
type SequentialPool struct {
	Backbone  Block `json:"backbone" doc:"height and width of the backbone's latent"`
	SideChain Block `json:"side_chain" doc:"height and width of the side chains' latent"`
}

// Kind implements Part.
func (*SequentialPool) Kind() string { return "sequential-pool" }

// Fit implements Pool.
func (p *SequentialPool) Fit(_ context.Context, e *Embedder, d *md.Dataset) (*Pooling, error) {
	backbone, side := d.Partition()
	layout := Layout{Block: Block{1, p.Backbone.Size() + p.SideChain.Size()}, Backbone: p.Backbone, SideChain: p.SideChain}
	return averaging(p, e, layout, func(z linalg.Matrix) []float32 {
		return slices.Concat(average(nil, z.Select(backbone).Data, z.Cols, p.Backbone), average(nil, z.Select(side).Data, z.Cols, p.SideChain))
	})
}

// ResiduePool averages each residue's rows of Z and, with a second level, the result once more.
type ResiduePool struct {
	Block
	Height2 int `json:"height2" min:"0" max:"100000" doc:"rows of a second pooling, over all residues; 0 for none"`
	Width2  int `json:"width2" min:"0" max:"100000" doc:"columns of that pooling"`
}

// Kind implements Part.
func (*ResiduePool) Kind() string { return "residue-pool" }

// Check refuses half a second level.
func (p *ResiduePool) Check() error {
	if (p.Height2 == 0) != (p.Width2 == 0) {
		return errors.New("a second level needs both height2 and width2; set both, or both to 0")
	}
	return nil
}

// Fit implements Pool.
func (p *ResiduePool) Fit(_ context.Context, e *Embedder, d *md.Dataset) (*Pooling, error) {
	layout := Layout{Block: Block{len(d.Residues), p.Size()}, PerResidue: true}
	if p.Height2 > 0 {
		layout = Layout{Block: Block{p.Height2, p.Width2}}
	}
	return averaging(p, e, layout, func(z linalg.Matrix) (out []float32) {
		for _, r := range d.Residues {
			out = average(out, z.Slice(r.First, r.End).Data, z.Cols, p.Block)
		}
		if layout.PerResidue {
			return out
		}
		return average(nil, out, p.Size(), layout.Block)
	})
}
