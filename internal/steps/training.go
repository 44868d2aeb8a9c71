package steps

import (
	"context"

	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// runTraining trains, and leaves the weights, the loss curve and the last losses in the job's folder.
func runTraining(ctx context.Context, job *step.Job, options train.Options, task train.Task) error {
	result, err := train.Run(ctx, job, options, task)
	if err != nil {
		return err
	}
	if err := result.Weights.Save(job.Path(weightsFile)); err != nil {
		return err
	}
	if err := job.WriteJSON(curveFile, result.Curve); err != nil {
		return err
	}
	last := result.Curve[len(result.Curve)-1]
	return job.SetMetrics(map[string]float64{"train_steps": float64(last.Step), "loss": last.Train, "held_out.loss": last.HeldOut})
}
