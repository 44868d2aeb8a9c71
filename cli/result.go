package cli

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/workflows"
)

// The states of a stage. A trial is done or failed.
const (
	stateCached  = "cached"
	stateDone    = "done"
	stateFailed  = "failed"
	stateSkipped = "skipped"
)

// runResult is what run, fit and demo print.
type runResult struct {
	Name   string        `json:"name"`
	Store  string        `json:"store"`
	Trials []trialResult `json:"trials"`
	Files  []string      `json:"files,omitempty"`
}

type trialResult struct {
	Params  map[string]any     `json:"params"`
	State   string             `json:"state"`
	Metrics map[string]float64 `json:"metrics"`
	Stages  []stageResult      `json:"stages"`
	scores  metrics.Figures
}

type stageResult struct {
	Label   string  `json:"label"`
	Key     string  `json:"key"`
	State   string  `json:"state"`
	Folder  string  `json:"folder,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Error   string  `json:"error,omitempty"`
}

func newRunResult(p *plan.Plan, s *store.Store, before, after []*store.Manifest, failures []workflows.Failure) *runResult {
	r := &runResult{Name: p.Name, Store: s.Location}
	for _, trial := range p.Trials {
		t := trialResult{Params: map[string]any{}, State: stateDone, Metrics: map[string]float64{}}
		for _, label := range trial.Labels() {
			at := trial.Stages[label]
			stage := stageResult{Label: label, Key: p.Stages[at].Key, State: stateSkipped}
			if m := after[at]; m != nil {
				stage.State, stage.Folder, stage.Seconds = stateDone, s.Where(m), m.Seconds
				if before[at] != nil {
					stage.State = stateCached
				}
				for name, value := range m.Metrics {
					t.Metrics[label+"."+name] = value
				}
				if m.Step == "score" {
					t.scores = m.Metrics
				}
			} else {
				t.State = stateFailed
			}
			if i := slices.IndexFunc(failures, func(f workflows.Failure) bool { return f.Stage == at }); i >= 0 {
				stage.State, stage.Error = stateFailed, failures[i].Message
			}
			t.Stages = append(t.Stages, stage)
		}
		r.Trials = append(r.Trials, t)
	}
	return r
}

func (r *runResult) text(out *table) {
	t := r.Trials[0]
	out.row()
	if t.scores != nil {
		out.scores(t.scores, slices.DeleteFunc(slices.Clone(metrics.Definitions), func(d metrics.Definition) bool { return !d.Headline }))
	} else if t.State == stateDone {
		for _, name := range slices.Sorted(maps.Keys(t.Metrics)) {
			out.row(name, t.Metrics[name])
		}
	}
	out.row()
	for _, path := range r.Files {
		out.row(path)
	}
	if len(r.Files) == 0 {
		for _, stage := range t.Stages {
			out.row(stage.Label, stage.State, stage.Folder)
		}
	}
}
