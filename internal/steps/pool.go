package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/zarr"
)

func init() {
	registerPool(step.Info{
		Name: "regression-pool", Version: 2, Makes: []string{kindRegression, kindLatents},
		Doc: "Pools each residue's embeddings to a pose and its torsions, by regression.",
	}, model.RegressionPool{Size: 12, Frames: 2000})

	registerPool(step.Info{
		Name: "blind-pool", Version: 2, Makes: []string{kindShared, kindLatents},
		Doc: "Averages all atoms' embeddings down to one small matrix.",
	}, model.BlindPool{Block: model.Block{Height: 50, Width: 2}})

	registerPool(step.Info{
		Name: "sequential-pool", Version: 2, Makes: []string{kindSequential, kindLatents},
		Doc: "Averages the backbone's embeddings and the side chains' apart.",
	}, model.SequentialPool{Backbone: model.Block{Height: 45, Width: 3}, SideChain: model.Block{Height: 54, Width: 2}})

	registerPool(step.Info{
		Name: "residue-pool", Version: 2, Makes: []string{kindResidue, kindLatents},
		Doc: "Averages each residue's embeddings and, with a second level, the result once more.",
	}, model.ResiduePool{Block: model.Block{Height: 1, Width: 4}})
}

// registerPool makes a step of a pooling. It stores the latent of every frame.
func registerPool[T any, P interface {
	*T
	model.Pool
}](info step.Info, defaults T) {
	info.Accelerated = true
	info.Inputs = []step.Input{framesInput, {Name: "encoder", Kind: kindEncoder}}
	register(step.Define(info, defaults, func(ctx context.Context, job *step.Job, p T) error {
		return runPool(ctx, job, P(&p))
	}))
}

func runPool(ctx context.Context, job *step.Job, p model.Pool) error {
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
	pooling, err := model.FitPool(ctx, p, embedder, d)
	if err != nil {
		return step.Permanent(err)
	}
	out, err := zarr.Create(job.Path(latentsArray), "frame", zarr.Axis{Name: "row", Size: pooling.Height}, zarr.Axis{Name: "column", Size: pooling.Width})
	if err != nil {
		return err
	}
	defer out.Close()
	rows := md.Sequence(d.Frames.Len())
	if err := embedder.Embed(ctx, rows, func(_ []int, z []float32) error {
		latents, err := pooling.Apply(ctx, z)
		if err != nil {
			return err
		}
		job.Progress(float64(out.Len()), len(rows))
		return out.Append(latents)
	}); err != nil {
		return err
	}
	if err := out.Finish(md.Layout{Format: md.FormatVersion, Runs: d.Frames.Runs}); err != nil {
		return err
	}
	return pooling.Weights.Save(job.Path(weightsFile))
}
