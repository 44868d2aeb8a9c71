package paper

import (
	"context"
	"errors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
)

// window returns the half-open range of the n positions that cell i of so many covers. Windows overlap
// where the sizes do not divide.
func window(i, cells, n int) (first, end int) {
	return i * n / cells, ((i+1)*n + cells - 1) / cells
}

// appendAverage appends the adaptive 2-D average pooling of a matrix, as PyTorch defines it.
func appendAverage[T geom.Float](out, matrix []T, columns int, to model.Block) []T {
	rows := len(matrix) / columns
	for cell := range to.Size() {
		top, bottom := window(cell/to.Width, to.Height, rows)
		left, right := window(cell%to.Width, to.Width, columns)
		sum := 0.0
		for row := top; row < bottom; row++ {
			for _, value := range matrix[row*columns:][left:right] {
				sum += float64(value)
			}
		}
		count := (bottom - top) * (right - left)
		out = append(out, T(sum/float64(count)))
	}
	return out
}

// averaging describes a pooling that learns nothing, and treats each frame's embeddings alike.
type averaging struct {
	part   model.Pool
	latent model.LatentShape
	// pool maps one frame's embeddings [A, latent] to its latent.
	pool func(z linalg.Matrix) []float32
}

func (a averaging) pooling(e *model.Embedder, d *md.Dataset) (*model.Pooling, error) {
	weights, err := model.NewWeights(a.part)
	if err != nil {
		return nil, err
	}
	apply := func(ctx context.Context, z []float32) ([]float32, error) {
		frames := linalg.Of(z, len(d.Atoms)*e.Latent())
		latents := linalg.New(frames.Rows, a.latent.Size())
		err := parallel.Each(ctx, frames.Rows, func(f int) {
			embeddings := linalg.Of(frames.Row(f), e.Latent())
			copy(latents.Row(f), a.pool(embeddings))
		})
		return latents.Data, err
	}
	return &model.Pooling{Latent: a.latent, Weights: weights, Apply: apply}, nil
}

// BlindPool averages all of a frame's embeddings down to one small matrix.
type BlindPool struct{ model.Block }

// Kind implements model.Part.
func (*BlindPool) Kind() string { return "blind-pool" }

// Fit implements model.Pool.
func (p *BlindPool) Fit(_ context.Context, e *model.Embedder, d *md.Dataset) (*model.Pooling, error) {
	latent := model.LatentShape{Block: p.Block}
	pool := func(z linalg.Matrix) []float32 { return appendAverage(nil, z.Data, z.Cols, p.Block) }
	return averaging{part: p, latent: latent, pool: pool}.pooling(e, d)
}

// SequentialPool averages the backbone's embeddings and the side chains' apart.
type SequentialPool struct {
	Backbone  model.Block `json:"backbone" doc:"height and width of the backbone's latent"`
	SideChain model.Block `json:"side_chain" doc:"height and width of the side chains' latent"`
}

// Kind implements model.Part.
func (*SequentialPool) Kind() string { return "sequential-pool" }

// Fit implements model.Pool.
func (p *SequentialPool) Fit(_ context.Context, e *model.Embedder, d *md.Dataset) (*model.Pooling, error) {
	latent := model.LatentShape{
		Block:     model.Block{Height: 1, Width: p.Backbone.Size() + p.SideChain.Size()},
		Backbone:  p.Backbone,
		SideChain: p.SideChain,
	}
	backbone, side := d.Partition()
	pool := func(z linalg.Matrix) []float32 {
		pooled := appendAverage(nil, z.Select(backbone).Data, z.Cols, p.Backbone)
		return appendAverage(pooled, z.Select(side).Data, z.Cols, p.SideChain)
	}
	return averaging{part: p, latent: latent, pool: pool}.pooling(e, d)
}

// ResiduePool averages each residue's embeddings and, with a second level, the result once more.
type ResiduePool struct {
	model.Block
	SecondHeight int `json:"height2" min:"0" max:"100000" doc:"rows of a second pooling, over all residues; 0 for none"`
	SecondWidth  int `json:"width2" min:"0" max:"100000" doc:"columns of that pooling"`
}

// Kind implements model.Part.
func (*ResiduePool) Kind() string { return "residue-pool" }

// Check refuses half a second level.
func (p *ResiduePool) Check() error {
	hasHeight, hasWidth := p.SecondHeight != 0, p.SecondWidth != 0
	if hasHeight != hasWidth {
		return errors.New("a second level needs both height2 and width2; set both, or both to 0")
	}
	return nil
}

// Fit implements model.Pool.
func (p *ResiduePool) Fit(_ context.Context, e *model.Embedder, d *md.Dataset) (*model.Pooling, error) {
	latent := model.LatentShape{Block: model.Block{Height: len(d.Residues), Width: p.Size()}, PerResidue: true}
	if p.SecondHeight > 0 {
		latent = model.LatentShape{Block: model.Block{Height: p.SecondHeight, Width: p.SecondWidth}}
	}
	pool := func(z linalg.Matrix) []float32 {
		var residues []float32
		for _, r := range d.Residues {
			residues = appendAverage(residues, z.Slice(r.First, r.End).Data, z.Cols, p.Block)
		}
		if latent.PerResidue {
			return residues
		}
		return appendAverage(nil, residues, p.Size(), latent.Block)
	}
	return averaging{part: p, latent: latent, pool: pool}.pooling(e, d)
}
