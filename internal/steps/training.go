package steps

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/paper"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// CurveFile is where a stage that trained leaves its losses.
const CurveFile = "curve.json"

// readCurve reads the CurveFile in an artifact's folder.
func readCurve(dir string) ([]train.Point, error) {
	var curve []train.Point
	err := readJSON(filepath.Join(dir, CurveFile), &curve)
	return curve, err
}

// trainer is a part's settings together with train.Options.
type trainer interface {
	Task(model.Inputs) (train.Task, error)
	Training() train.Options
}

// trainerPointer is the pointer to a step's parameters T, which has a trainer's methods.
type trainerPointer[T any] interface {
	*T
	trainer
}

// calibrator is a trainer with settings that follow from its trained weights.
type calibrator interface {
	Calibrate(ctx context.Context, device string, weights *train.Weights, updates int) error
}

// chooser is a trainer that decides, on held-out frames, how much of its training to keep.
type chooser interface {
	Choose(ctx context.Context, device string, in model.Inputs, trained *train.Weights) (paper.Choice, error)
}

// trainingStep makes a step that trains a part. The step leaves the weights, the loss curve and the
// held-out errors.
func trainingStep[T any, P trainerPointer[T]](p *program, info step.Info, defaults T) *step.Step {
	info.Accelerated = true
	info.Resumable = true
	return step.Define(info, defaults, func(ctx context.Context, job *step.Job, params T) error {
		in, err := p.openTrainingInputs(job, info.Inputs)
		if err != nil {
			return err
		}
		t := &training{job: job, in: in, trainer: P(&params)}
		if err := t.train(ctx); err != nil {
			return err
		}
		if !slices.Contains(info.Makes, kindDenoiser) {
			if err := t.measureErrors(ctx); err != nil {
				return err
			}
		}
		return t.save()
	})
}

// openTrainingInputs takes a declared input that is neither the frames nor the latents as the prior.
func (p *program) openTrainingInputs(job *step.Job, declared []step.Input) (model.Inputs, error) {
	frames, err := openFrames(job)
	if err != nil {
		return model.Inputs{}, err
	}
	latents, pool, err := openPooled(job)
	if err != nil {
		return model.Inputs{}, err
	}
	in := model.Inputs{Frames: frames, Latents: latents, Pool: pool, Parts: p.parts}
	for _, input := range declared {
		if input.Name == framesInput.Name || input.Name == "latents" {
			continue
		}
		in.Prior, err = openWeights(job, input.Name)
		if err != nil {
			return model.Inputs{}, err
		}
	}
	return in, nil
}

// training gathers the results of a stage that trains.
type training struct {
	job     *step.Job
	in      model.Inputs
	trainer trainer

	weights *train.Weights
	curve   []train.Point
	figures metrics.Figures
}

func (t *training) train(ctx context.Context) error {
	task, err := t.trainer.Task(t.in)
	if err != nil {
		return step.Permanent(err)
	}
	result, err := train.Run(ctx, t.job, t.trainer.Training(), task)
	if err != nil {
		return err
	}
	last := result.Curve[len(result.Curve)-1]
	t.weights = model.WithSnapshots(result)
	t.curve = result.Curve
	t.figures = metrics.Figures{
		"train_steps":            float64(last.Step),
		"loss":                   last.Train,
		metrics.HeldOut + "loss": last.HeldOut,
	}
	if c, ok := t.trainer.(calibrator); ok {
		if err := c.Calibrate(ctx, t.job.Device(), t.weights, last.Step); err != nil {
			return err
		}
	}
	if c, ok := t.trainer.(chooser); ok {
		return t.choose(ctx, c)
	}
	return nil
}

func (t *training) choose(ctx context.Context, c chooser) error {
	choice, err := c.Choose(ctx, t.job.Device(), t.in, t.weights)
	if err != nil {
		return err
	}
	t.weights = choice.Weights
	t.figures["tuned_share"] = choice.Fraction
	t.figures[metrics.HeldOut+"loss"] = choice.Loss
	t.figures[metrics.HeldOut+"torsion_loss"] = choice.Kept.Torsions
	t.figures["start.torsion_loss"] = choice.Start.Torsions
	t.figures["start.mse"] = choice.Start.MSE
	if choice.Fraction == 0 {
		t.job.Log.Warn("the tuning did not help on held-out frames, so the decoder is kept as it was; " +
			"try a lower learning_rate or a longer training")
	}
	return nil
}

// measureErrors adds how well an encoder or a decoder gives back the held-out frames.
func (t *training) measureErrors(ctx context.Context) error {
	reconstruction, err := reconstruct(ctx, t.job.Device(), t.weights, t.in)
	if err != nil {
		return err
	}
	t.figures.Add(metrics.HeldOut, reconstruction.Errors(t.in.Frames))
	if model.KindOf(t.weights) == new(paper.BackboneDecoder).Kind() {
		// It does not place the side chains, so the errors that count them mean nothing.
		delete(t.figures, metrics.HeldOut+"mse")
		delete(t.figures, metrics.HeldOut+"mse_sc")
	}
	return nil
}

func (t *training) save() error {
	if err := t.weights.Save(t.job.Path(model.WeightsFile)); err != nil {
		return err
	}
	if err := t.job.WriteJSON(CurveFile, t.curve); err != nil {
		return err
	}
	return t.job.SetMetrics(t.figures)
}

// reconstruct passes held-out frames through a decoder or, with no latents, through an encoder's head.
func reconstruct(
	ctx context.Context, device string, weights *train.Weights, in model.Inputs,
) (metrics.Reconstruction, error) {
	if in.Latents == nil {
		embedder, err := model.NewEmbedder(device, weights, in.Frames)
		if err != nil {
			return metrics.Reconstruction{}, step.Permanent(err)
		}
		defer embedder.Close()
		return metrics.Reconstruct(ctx, in.Frames, embedder.Reconstruct)
	}
	decoding, err := model.NewDecoding(device, in.Parts, weights, in.Frames.Protein)
	if err != nil {
		return metrics.Reconstruction{}, step.Permanent(err)
	}
	defer decoding.Close()
	return metrics.Reconstruct(ctx, in.Frames, func(ctx context.Context, rows []int) ([]float32, error) {
		return decoding.Reconstruct(ctx, in.Latents, rows)
	})
}
