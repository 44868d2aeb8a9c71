package steps

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/report"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

func init() {
	register(step.Define(step.Info{
		Name: "report", Version: 3, Makes: []string{"a report"}, MoreInputs: true,
		Inputs: []step.Input{framesInput, ensembleInput, {Name: "score", Kind: kindScores}},
		Doc:    "Writes report.html: a verdict, the scores, a viewer, plots, and the loss curve of every further input that trained.",
	}, struct{}{}, runReport))
}

func runReport(ctx context.Context, job *step.Job, _ struct{}) (err error) {
	in := inputs{job: job}
	d := in.frames()
	if in.err != nil {
		return in.err
	}
	fit := report.Fit{Counts: job.Inputs["frames"].Metrics, Figures: job.Inputs["score"].Metrics, Stages: stagesOf(job.Lineage)}
	if err := readJSON(job.Inputs["score"].Path(analysisFile), &fit.Analysis); err != nil {
		return err
	}
	if len(fit.Analysis.Residues) != len(d.Residues) {
		return step.BadInput("its score is of another protein or an older release; give it a score step on the same frames")
	}
	var generated metrics.Sample
	if err := readEnsemble(ctx, job, d.Protein, &generated); err != nil {
		return err
	}
	if fit.Film, err = report.NewFilm(d, &generated); err != nil {
		return err
	}
	if fit.Trainings, err = trainingsOf(job); err != nil {
		return err
	}
	page, err := fit.HTML()
	if err != nil {
		return step.Permanent(err)
	}
	return os.WriteFile(job.Path(reportFile), page, 0o666)
}

func stagesOf(lineage []step.Artifact) (stages []report.Stage) {
	for _, a := range lineage {
		stages = append(stages, report.Stage{
			Step: a.Step, Device: a.Device, Seconds: a.Seconds, Version: a.Version, Program: a.Program,
			Address: a.Address, Needs: a.Needs, Params: a.Params, Unkeyed: unkeyed(a.Step),
		})
	}
	return stages
}

// unkeyed returns the parameters of a step that stay out of its key. Of a step that is not built in, it
// knows those that every training has.
func unkeyed(name string) (names []string) {
	params := step.ParamsOf(reflect.TypeFor[train.Options]())
	for _, builtIn := range all {
		if builtIn.Name == name {
			params = builtIn.Params
		}
	}
	for _, p := range params {
		if !p.Keyed() {
			names = append(names, p.Name)
		}
	}
	return names
}

// trainingsOf returns the inputs that trained, each after those that it came from.
func trainingsOf(job *step.Job) (trainings []report.Training, err error) {
	place := func(name string) int {
		return slices.IndexFunc(job.Lineage, func(a step.Artifact) bool { return a.Address == job.Inputs[name].Address })
	}
	names := slices.Sorted(maps.Keys(job.Inputs))
	slices.SortStableFunc(names, func(a, b string) int { return place(a) - place(b) })
	for _, name := range names {
		curve, err := ReadCurve(job.Inputs[name].Dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if len(curve) > 0 {
			trainings = append(trainings, report.Training{Name: name, Step: job.Inputs[name].Step, Curve: curve})
		}
	}
	return trainings, nil
}

// ReadCurve reads the CurveFile in an artifact's folder.
func ReadCurve(dir string) (curve []train.Point, err error) {
	err = readJSON(filepath.Join(dir, CurveFile), &curve)
	return curve, err
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return step.Permanent(json.Unmarshal(text, value))
}
