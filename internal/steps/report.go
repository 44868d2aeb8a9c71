package steps

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/ldfpg/ldfpg/internal/report"
	"github.com/ldfpg/ldfpg/step"
)

func init() {
	register(step.Define(step.Info{
		Name: "report", Version: 1, Inputs: []step.Input{framesInput, {Name: "score", Kind: kindScores}}, MoreInputs: true,
		Makes: []string{"a report"},
		Doc:   "Writes report.html: the scores, and the loss curve of every further input that trained.",
	}, struct{}{}, runReport))
}

func runReport(_ context.Context, job *step.Job, _ struct{}) error {
	r := report.Report{Data: job.Inputs["frames"].Metrics, Figures: job.Inputs["score"].Metrics}
	for _, name := range slices.Sorted(maps.Keys(job.Inputs)) {
		input := job.Inputs[name]
		text, err := os.ReadFile(input.Path(curveFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		training := report.Training{Name: name, Step: input.Step, Device: input.Device}
		if err := errors.Join(err, json.Unmarshal(text, &training.Curve)); err != nil {
			return err
		}
		r.Trainings = append(r.Trainings, training)
	}
	page, err := r.HTML()
	if err != nil {
		return step.Permanent(err)
	}
	return os.WriteFile(job.Path(reportFile), page, 0o666)
}
