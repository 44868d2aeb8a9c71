package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

type encoderParams struct {
	model.Encoder
	train.Options
}

func init() {
	register(step.Define(step.Info{
		Name: "chebnet", Version: 1, Inputs: []step.Input{framesInput}, Makes: []string{kindEncoder}, Accelerated: true,
		Doc: "Trains the Chebyshev graph encoder on each frame's nearest-neighbour graph.",
	}, encoderParams{model.Encoder{Latent: 8, Terms: 4, Neighbours: 4}, train.Defaults(2000, 0, 1e-2)}, runEncoder))
}

func runEncoder(ctx context.Context, job *step.Job, p encoderParams) error {
	in := inputs{job: job}
	d := in.frames()
	if in.err != nil {
		return in.err
	}
	task, err := p.Task(d)
	if err != nil {
		return step.BadInput("%w", err)
	}
	return runTraining(ctx, job, p.Options, task)
}
