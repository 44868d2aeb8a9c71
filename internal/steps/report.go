package steps

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/report"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

func (p *program) reportStep() *step.Step {
	return step.Define(step.Info{
		Name:    "report",
		Version: 3,
		Doc: "Writes report.html: a verdict, the scores, a viewer, plots, " +
			"and the loss curve of every further input that trained.",
		Inputs:     []step.Input{framesInput, ensembleInput, {Name: "score", Kind: kindScores}},
		MoreInputs: true,
		Makes:      []string{kindReport},
	}, struct{}{}, p.runReport)
}

func (p *program) runReport(ctx context.Context, job *step.Job, _ struct{}) error {
	d, err := openFrames(job)
	if err != nil {
		return err
	}
	score := job.Inputs["score"]
	fit := report.Fit{
		Counts:  job.Inputs[framesInput.Name].Metrics,
		Figures: score.Metrics,
		Stages:  p.stagesOf(job.Lineage),
	}
	if err := readJSON(score.Path(analysisFile), &fit.Analysis); err != nil {
		return err
	}
	if len(fit.Analysis.Residues) != len(d.Residues) {
		return step.BadInput("its score is of another protein or an older release; " +
			"give it a score step on the same frames")
	}
	generated, err := readEnsemble(ctx, job, d.Protein)
	if err != nil {
		return err
	}
	fit.Film, err = report.NewFilm(d, generated)
	if err != nil {
		return err
	}
	fit.Trainings, err = trainingsOf(job)
	if err != nil {
		return err
	}
	page, err := fit.HTML()
	if err != nil {
		return step.Permanent(err)
	}
	return os.WriteFile(job.Path(reportFile), page, 0o666)
}

func (p *program) stagesOf(lineage []step.Artifact) []report.Stage {
	var stages []report.Stage
	for _, a := range lineage {
		stages = append(stages, report.Stage{
			Step:    a.Step,
			Device:  a.Device,
			Seconds: a.Seconds,
			Version: a.Version,
			Program: a.Program,
			Address: a.Address,
			Needs:   a.Needs,
			Params:  a.Params,
			Unkeyed: p.unkeyed(a.Step),
		})
	}
	return stages
}

// unkeyed returns the parameters of a step that stay out of its key.
//
// Of a plugin it knows only those that every training has. A report must be the same whether or not
// the program that makes it has the plugin.
func (p *program) unkeyed(stepName string) []string {
	params := step.ParamsOf(reflect.TypeFor[train.Options]())
	for _, s := range p.builtIn {
		if s.Name == stepName {
			params = s.Params
		}
	}
	var names []string
	for _, param := range params {
		if !param.Keyed() {
			names = append(names, param.Name)
		}
	}
	return names
}

// trainingsOf returns the inputs that trained, each after those that it came from.
func trainingsOf(job *step.Job) ([]report.Training, error) {
	placeInLineage := func(input string) int {
		address := job.Inputs[input].Address
		return slices.IndexFunc(job.Lineage, func(a step.Artifact) bool { return a.Address == address })
	}
	names := slices.Sorted(maps.Keys(job.Inputs))
	slices.SortStableFunc(names, func(a, b string) int { return placeInLineage(a) - placeInLineage(b) })
	var trainings []report.Training
	for _, name := range names {
		input := job.Inputs[name]
		curve, err := readCurve(input.Dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(curve) > 0 {
			trainings = append(trainings, report.Training{Name: name, Step: input.Step, Curve: curve})
		}
	}
	return trainings, nil
}
