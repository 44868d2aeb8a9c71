// Package plan turns a spec into a graph of stages, each named by a key of all that decides its result.
package plan

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// Plan is what a run will do. A dry run prints the same value that a real one executes.
type Plan struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Stages are distinct, and each comes after its inputs.
	Stages  []*Stage `json:"stages"`
	Trials  []Trial  `json:"trials"`
	Outputs []Output `json:"outputs,omitempty"`
}

// Stage is a step with its parameters and inputs fixed.
type Stage struct {
	Key     string          `json:"key"`
	Label   string          `json:"label"`
	Step    string          `json:"step"`
	Version int             `json:"step_version"`
	Params  json.RawMessage `json:"params"`
	Inputs  map[string]int  `json:"inputs,omitempty"` // positions in Plan.Stages
	Files   []step.File     `json:"files,omitempty"`  // the user's, as they are in Params
	Retries int             `json:"retries"`
	Timeout time.Duration   `json:"timeout,omitempty"`
}

// Trial is one pass through the pipeline.
type Trial struct {
	// Stages gives the position in Plan.Stages of each of the spec's labels.
	Stages map[string]int `json:"stages"`
}

// Output copies one file of the artifact with a label.
type Output struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	File  string `json:"file"`
}

// Build checks a spec against the steps, reads the user's files for their digests, and writes nothing.
// It returns all the faults that it finds at once.
func Build(ctx context.Context, s *spec.Spec, steps step.Registry) (*Plan, error) {
	order, graphErr := checkGraph(s, steps)
	b := &builder{Plan: &Plan{Format: store.FormatVersion, Name: s.Name}, steps: steps, files: newFiles(ctx), byKey: map[string]int{}}
	settings, err := gatherSettings(s, steps)
	errs := []error{graphErr, err}
	params := map[string]*params{}
	for _, st := range s.Steps {
		if def := steps[st.Uses.Text()]; def != nil {
			params[st.Label.Text()], err = b.resolve(st, def, settings[st.Label.Text()])
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	trial := Trial{map[string]int{}}
	for _, st := range order {
		trial.Stages[st.Label.Text()], err = b.add(st, params[st.Label.Text()], trial)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	b.Trials = []Trial{trial}
	for _, o := range s.Outputs {
		b.Outputs = append(b.Outputs, Output{o.Name, o.Step, o.File})
	}
	return b.Plan, nil
}

type builder struct {
	*Plan
	steps step.Registry
	files *files
	byKey map[string]int
	views []*step.Planned // of each stage
}

// add returns the position of a step's stage, which is an earlier one's if their keys are equal.
func (b *builder) add(st *spec.Step, p *params, trial Trial) (int, error) {
	def := b.steps[st.Uses.Text()]
	stage := &Stage{
		Label: st.Label.Text(), Step: def.Name, Version: def.Version, Params: p.full, Files: p.files,
		Inputs: map[string]int{}, Retries: st.Retries, Timeout: st.Timeout,
	}
	view, inputs := &step.Planned{Label: stage.Label, Step: def.Name, Params: p.full, Inputs: map[string]*step.Planned{}}, map[string]string{}
	for name, link := range st.Needs {
		from := trial.Stages[link.Step.Text()]
		stage.Inputs[name], view.Inputs[name], inputs[name] = from, b.views[from], b.Stages[from].Key
	}
	identity, _ := json.Marshal([]any{def.Name, def.Version, p.keyed, inputs}) // all of it came from JSON
	stage.Key = store.Digest(identity)
	if position, known := b.byKey[stage.Key]; known {
		return position, nil
	}
	view.Key, b.byKey[stage.Key] = stage.Key, len(b.Stages)
	b.Stages, b.views = append(b.Stages, stage), append(b.views, view)
	if err := def.CheckInputs(p.full, view.Inputs); err != nil {
		return len(b.Stages) - 1, p.at.Errorf("%s: %v", stage.Label, err)
	}
	return len(b.Stages) - 1, nil
}

// ID names the work: plans with the same stages have the same one.
func (p *Plan) ID() string {
	keys := make([]string, len(p.Stages))
	for i, stage := range p.Stages {
		keys[i] = stage.Key
	}
	slices.Sort(keys)
	text, _ := json.Marshal(keys) // strings cannot fail
	return store.Digest(text)[:12]
}
