package schedule

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Results is where a plan stands.
type Results struct {
	// Complete says that nothing is left to run.
	Complete bool `json:"complete"`
	// Trials are ranked: later rounds first, and within a round by the objective.
	Trials []*Outcome `json:"trials"`
	// Later counts the trials that cannot be known before others have ended.
	Later int `json:"later_trials,omitempty"`

	plan *plan.Plan
}

// Outcome is where a trial stands.
type Outcome struct {
	// Number and Round count from 1, in the order of the plan.
	Number int `json:"trial"`
	Round  int `json:"round"`
	// Rank is the trial's place within its round. It is 0 unless the trial is done and can win.
	Rank   int            `json:"rank,omitempty"`
	Params map[string]any `json:"params"`
	State  string         `json:"state"`
	// Share is how much of its training a trial did, if not all.
	Share     float64            `json:"share,omitempty"`
	Objective *plan.Objective    `json:"objective,omitempty"`
	Metrics   map[string]float64 `json:"metrics"`
	// Spread is each metric's sample deviation over seeds.
	Spread map[string]float64 `json:"spread,omitempty"`
	// Barred says that a guard of the objective keeps the trial from winning, and BarredBy which.
	// The name in JSON is the reason of the one guard that a spec can ask for.
	Barred   bool           `json:"copies_training_frames,omitempty"`
	BadInput bool           `json:"-"`
	BarredBy *plan.Guard    `json:"-"`
	Error    string         `json:"error,omitempty"`
	Stages   []StageOutcome `json:"stages"`

	reached int     // the number of its longest look
	loss    float64 // at that look
}

// StageOutcome is where one of a trial's stages stands.
type StageOutcome struct {
	// Label is the trial's own. Equal stages under two labels are one, so Stage may have another.
	Label   string  `json:"label"`
	Key     string  `json:"key"`
	State   string  `json:"state"`
	Address string  `json:"address,omitempty"`
	Folder  string  `json:"folder,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Error   string  `json:"error,omitempty"`

	Stage    *plan.Stage         `json:"-"`
	Artifact *artifacts.Manifest `json:"-"`
}

// Count returns the number of trials in a state.
func (r *Results) Count(state string) int {
	count := 0
	for _, trial := range r.Trials {
		if trial.State == state {
			count++
		}
	}
	return count
}

// ByNumber returns the trials in the order that they were planned.
func (r *Results) ByNumber() []*Outcome {
	trials := slices.Clone(r.Trials)
	slices.SortFunc(trials, func(a, b *Outcome) int { return a.Number - b.Number })
	return trials
}

// Stages returns each distinct stage of the trials once, in the order of the trials' numbers.
func (r *Results) Stages() []StageOutcome {
	var stages []StageOutcome
	seen := map[string]bool{}
	for _, trial := range r.ByNumber() {
		for _, stage := range trial.Stages {
			if !seen[stage.Key] {
				seen[stage.Key] = true
				stages = append(stages, stage)
			}
		}
	}
	return stages
}

// Ending returns the state of a run that has nothing left to do.
func (r *Results) Ending() string {
	if r.Count(records.Failed) > 0 {
		return records.Failed
	}
	return records.Done
}

// Stage returns the trial's stage with a label, at its first seed, or nil.
func (o *Outcome) Stage(label string) *StageOutcome {
	for i := range o.Stages {
		if o.Stages[i].Label == label {
			return &o.Stages[i]
		}
	}
	return nil
}

// StagesByLabel returns the trial's stages at its first seed.
func (o *Outcome) StagesByLabel() map[string]*plan.Stage {
	stages := map[string]*plan.Stage{}
	for _, stage := range o.Stages {
		if stages[stage.Label] == nil {
			stages[stage.Label] = stage.Stage
		}
	}
	return stages
}
