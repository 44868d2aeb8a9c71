package steps

import (
	"context"
	"errors"
	"maps"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

func init() {
	register(step.Define(step.Info{
		Name: "score", Version: 1, Inputs: []step.Input{framesInput, {Name: "ensemble", Kind: kindEnsemble}}, Makes: []string{kindScores},
		Doc: "Scores an ensemble against all frames and against the held-out ones, each beside MD's own figure.",
	}, struct{}{}, runScore))
}

func runScore(ctx context.Context, job *step.Job, _ struct{}) error {
	in := inputs{job: job}
	d := in.frames()
	if in.err != nil {
		return in.err
	}
	// Scoring the file, not the numbers in memory, scores what the user gets.
	ensemble, generated := job.Inputs["ensemble"], &metrics.Sample{}
	if err := generated.Read(ctx, d.Protein, ensemble.Path(md.TopologyFile), ensemble.Path(ensembleFile)); err != nil {
		return step.Permanent(errors.New(err.Error())) // not the user's file
	}
	figures, err := metrics.Score(ctx, d, generated)
	if err != nil {
		return err
	}
	job.Progress(2, 3)
	heldOut, err := metrics.ScoreHeldOut(ctx, d, generated)
	if err != nil {
		return err
	}
	maps.Copy(figures, heldOut)
	return job.SetMetrics(figures)
}
