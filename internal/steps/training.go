package steps

import (
	"context"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// trainer is a model's settings together with train.Options.
type trainer interface {
	Task(model.Inputs) (train.Task, error)
	Training() train.Options
}

// calibrator is a trainer with settings that follow from its trained weights.
type calibrator interface {
	Calibrate(ctx context.Context, device string, weights *train.Weights, steps int) error
}

// chooser is a trainer that decides, on held-out frames, how much of its training to keep.
type chooser interface {
	Choose(
		ctx context.Context, device string, in model.Inputs, trained *train.Weights,
	) (*train.Weights, map[string]float64, error)
}

// registerTraining makes a step of a model. An input that is neither frames nor latents is the model's prior.
func registerTraining[T any, P interface {
	*T
	trainer
}](info step.Info, defaults T) {
	info.Accelerated = true
	info.Resumable = true
	register(step.Define(info, defaults, func(ctx context.Context, job *step.Job, p T) error {
		return runTraining(ctx, job, info, P(&p))
	}))
}

// runTraining leaves the weights, the loss curve and the held-out errors in the job's folder.
func runTraining(ctx context.Context, job *step.Job, info step.Info, p trainer) error {
	in := inputs{job: job}
	given := model.Inputs{Frames: in.frames(), Latents: in.latents(), Pool: in.weights("latents")}
	for _, input := range info.Inputs {
		if input.Name != framesInput.Name && input.Name != "latents" {
			given.Prior = in.weights(input.Name)
		}
	}
	if in.err != nil {
		return in.err
	}
	task, err := p.Task(given)
	if err != nil {
		return step.Permanent(err)
	}
	result, err := train.Run(ctx, job, p.Training(), task)
	if err != nil {
		return err
	}
	weights, last := model.WithSnapshots(result), result.Curve[len(result.Curve)-1]
	if c, ok := p.(calibrator); ok {
		if err := c.Calibrate(ctx, job.Device(), weights, last.Step); err != nil {
			return err
		}
	}
	figures := metrics.Figures{"train_steps": float64(last.Step), "loss": last.Train, metrics.HeldOut + "loss": last.HeldOut}
	if c, ok := p.(chooser); ok {
		kept, reasons, err := c.Choose(ctx, job.Device(), given, weights)
		if err != nil {
			return err
		}
		weights = kept
		maps.Copy(figures, reasons)
		if reasons[model.TunedShare] == 0 {
			job.Log.Warn("the tuning did not help on held-out frames, so the decoder is kept as it was; " +
				"try a lower learning_rate or a longer training")
		}
	}
	if !slices.Contains(info.Makes, kindDenoiser) {
		r, err := reconstruct(ctx, job, weights, given)
		if err != nil {
			return err
		}
		figures.Add(metrics.HeldOut, r.Errors(given.Frames))
		if weights.Notes["kind"] == backboneStep { // it does not place the side chains
			delete(figures, metrics.HeldOut+"mse")
			delete(figures, metrics.HeldOut+"mse_sc")
		}
	}
	if err := weights.Save(job.Path(weightsFile)); err != nil {
		return err
	}
	if err := job.WriteJSON(CurveFile, result.Curve); err != nil {
		return err
	}
	return job.SetMetrics(figures)
}

// reconstruct passes held-out frames through a decoder or, with no latents, through an encoder's head.
func reconstruct(ctx context.Context, job *step.Job, weights *train.Weights, in model.Inputs) (metrics.Reconstruction, error) {
	if in.Latents == nil {
		embedder, err := model.NewEmbedder(job.Device(), weights, in.Frames)
		if err != nil {
			return metrics.Reconstruction{}, step.Permanent(err)
		}
		defer embedder.Close()
		return metrics.Reconstruct(ctx, in.Frames, embedder.Reconstruct)
	}
	decoding, err := model.NewDecoding(job.Device(), weights, in.Frames.Protein)
	if err != nil {
		return metrics.Reconstruction{}, step.Permanent(err)
	}
	defer decoding.Close()
	return metrics.Reconstruct(ctx, in.Frames, decoding.Reconstructing(in.Latents))
}
