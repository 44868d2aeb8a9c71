package steps

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/zarr"
)

func init() {
	registerPool("Pools each residue's embeddings to a few numbers, by reduced-rank regression.",
		model.RegressionPool{Size: 12, Frames: 2000}, kindRegression)
}

type pool interface {
	model.Part
	Fit(ctx context.Context, e *model.Embedder, d *md.Dataset) (*model.Pooling, error)
}

// registerPool makes a step of a pooling. It stores the latent of every frame.
func registerPool[T any, P interface {
	*T
	pool
}](doc string, defaults T, makes ...string) {
	register(step.Define(step.Info{
		Name: P(&defaults).Kind(), Doc: doc, Version: 1, Makes: append(makes, kindLatents), Accelerated: true,
		Inputs: []step.Input{framesInput, {Name: "encoder", Kind: kindEncoder}},
	}, defaults, func(ctx context.Context, job *step.Job, p T) error { return runPool(ctx, job, P(&p)) }))
}

func runPool(ctx context.Context, job *step.Job, p pool) error {
	in := inputs{job: job}
	d, encoder := in.frames(), in.weights("encoder")
	if in.err != nil {
		return in.err
	}
	embedder, err := model.NewEmbedder(job.Device(), encoder, d)
	if err != nil {
		return step.Permanent(err)
	}
	defer embedder.Close()
	pooling, err := p.Fit(ctx, embedder, d)
	if err != nil {
		return step.Permanent(err)
	}
	out, err := zarr.Create(job.Path(latentsArray), "frame", zarr.Axis{Name: "row", Size: pooling.Rows}, zarr.Axis{Name: "column", Size: pooling.Columns})
	if err != nil {
		return err
	}
	defer out.Close()
	rows := slices.Sorted(slices.Values(slices.Concat(d.Frames.Train, d.Frames.HeldOut)))
	if err := embedder.Embed(ctx, rows, func(_ []int, z []float32) error {
		latents, err := pooling.Apply(ctx, z)
		if err != nil {
			return err
		}
		job.Progress(out.Len(), len(rows))
		return out.Append(latents)
	}); err != nil {
		return err
	}
	if err := out.Finish(md.Layout{Format: md.FormatVersion, Runs: d.Frames.Runs}); err != nil {
		return err
	}
	return pooling.Weights.Save(job.Path(weightsFile))
}
