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
	if _, err := readJSON(job.Inputs["score"].Path(analysisFile), &r.Analysis); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(job.Inputs)) {
		input := job.Inputs[name]
		training := report.Training{Name: name, Step: input.Step, Device: input.Device, Seconds: input.Seconds}
		if found, err := readJSON(input.Path(curveFile), &training.Curve); err != nil {
			return err
		} else if found {
			r.Trainings = append(r.Trainings, training)
		}
	}
	page, err := r.HTML()
	if err != nil {
		return step.Permanent(err)
	}
	return os.WriteFile(job.Path(reportFile), page, 0o666)
}

func readJSON(path string, value any) (found bool, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, errors.Join(err, json.Unmarshal(text, value))
}
