package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
)

// poolPointer is the pointer to a pooling's settings T, which has the pooling's methods.
type poolPointer[T any] interface {
	*T
	model.Pool
}

// poolingStep makes a step of a pooling. The step stores the latent of every frame.
func poolingStep[T any, P poolPointer[T]](info step.Info, defaults T) *step.Step {
	info.Accelerated = true
	info.Inputs = []step.Input{framesInput, {Name: "encoder", Kind: kindEncoder}}
	return step.Define(info, defaults, func(ctx context.Context, job *step.Job, params T) error {
		return runPooling(ctx, job, P(&params))
	})
}

func runPooling(ctx context.Context, job *step.Job, pool model.Pool) error {
	d, err := openFrames(job)
	if err != nil {
		return err
	}
	encoder, err := openWeights(job, "encoder")
	if err != nil {
		return err
	}
	embedder, err := model.NewEmbedder(job.Device(), encoder, d)
	if err != nil {
		return step.Permanent(err)
	}
	defer embedder.Close()
	pooling, err := model.FitPool(ctx, pool, embedder, d)
	if err != nil {
		return step.Permanent(err)
	}
	return pooling.Save(ctx, job.Out, embedder, job.Progress)
}
