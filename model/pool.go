package model

import (
	"context"
	"path/filepath"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

// Pool turns the embeddings of a frame's atoms into its latent.
type Pool interface {
	Part
	Fit(ctx context.Context, e *Embedder, d *md.Dataset) (*Pooling, error)
}

// Pooling is a fitted map from embeddings to latents.
type Pooling struct {
	Latent  LatentShape
	Weights *train.Weights
	// Apply maps embeddings [frames, A, latent] to latents [frames, D]. It may change z.
	Apply func(ctx context.Context, z []float32) ([]float32, error)
}

// Pooled is what the weights of every pooling hold, for the decoders and denoisers of its latents.
type Pooled struct {
	Shaped
	// FirstEmbedding is that of the first frame, [A, latent].
	FirstEmbedding Tensor `tensor:"z_ref"`
}

// FitPool fits a pooling, and adds [Pooled] to its weights.
func FitPool(ctx context.Context, pool Pool, e *Embedder, d *md.Dataset) (*Pooling, error) {
	pooling, err := pool.Fit(ctx, e, d)
	if err != nil {
		return nil, err
	}
	pooled := Pooled{Shaped: Shaped{Latent: pooling.Latent}}
	err = e.Embed(ctx, []int{0}, func(_ []int, z []float32) error {
		pooled.FirstEmbedding = NewTensor(z, len(d.Atoms), e.Latent())
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := Write(pooling.Weights, pooled); err != nil {
		return nil, err
	}
	return pooling, nil
}

// Save fills a pooling stage's folder: the latent of every frame in [LatentsArray], and the pooling's
// own [WeightsFile]. It tells progress how many of the frames are done.
func (p *Pooling) Save(ctx context.Context, dir string, e *Embedder, progress func(done float64, total int)) error {
	rows := zarr.Axis{Name: "row", Size: p.Latent.Height}
	columns := zarr.Axis{Name: "column", Size: p.Latent.Width}
	out, err := zarr.Create(filepath.Join(dir, LatentsArray), "frame", rows, columns)
	if err != nil {
		return err
	}
	defer out.Close()
	frames := e.features.data.Frames
	err = e.Embed(ctx, md.Sequence(frames.Len()), func(_ []int, z []float32) error {
		latents, err := p.Apply(ctx, z)
		if err != nil {
			return err
		}
		progress(float64(out.Len()), frames.Len())
		return out.Append(latents)
	})
	if err != nil {
		return err
	}
	if err := out.Finish(md.Layout{Format: md.FormatVersion, Runs: frames.Runs}); err != nil {
		return err
	}
	return p.Weights.Save(filepath.Join(dir, WeightsFile))
}
