package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/sweep"
)

// Results is where a plan stands.
type Results struct {
	// Complete says that nothing is left to run.
	Complete bool `json:"complete"`
	// Trials are ranked: later rounds first, and within a round by the objective.
	Trials []*Outcome `json:"trials"`
	// Later counts the trials that cannot be known before others have ended.
	Later int `json:"later_trials,omitempty"`

	plan *Plan
}

// Outcome is where a trial stands.
type Outcome struct {
	Number int            `json:"trial"`
	Round  int            `json:"round"`
	Rank   int            `json:"rank,omitempty"` // within its round; only for a trial that is done and can win
	Params map[string]any `json:"params"`
	State  string         `json:"state"`
	// Share is how much of its training a trial did, if not all.
	Share     float64            `json:"share,omitempty"`
	Objective *sweep.Objective   `json:"objective,omitempty"`
	Metrics   map[string]float64 `json:"metrics"`
	Spread    map[string]float64 `json:"spread,omitempty"` // the sample deviation over seeds
	Copies    bool               `json:"copies_training_frames,omitempty"`
	Error     string             `json:"error,omitempty"`
	BadInput  bool               `json:"-"`
	Stages    []StageOutcome     `json:"stages"`

	loss float64
	rung int
}

// StageOutcome is where one of a trial's stages stands.
type StageOutcome struct {
	Label   string  `json:"label"`
	Key     string  `json:"key"`
	State   string  `json:"state"`
	Address string  `json:"address,omitempty"`
	Folder  string  `json:"folder,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Error   string  `json:"error,omitempty"`

	Stage    *Stage          `json:"-"`
	Artifact *store.Manifest `json:"-"`
}

// Results looks at the store, and changes nothing. running holds the keys of the stages that are under way.
func (s *Scan) Results(ctx context.Context, running map[string]bool) (*Results, error) {
	if err := s.walk(ctx, running, -1); err != nil {
		return nil, err
	}
	results, bases := &Results{Complete: s.complete, Trials: []*Outcome{}, plan: s.graph.Plan}, 1
	for i, r := range s.graph.Rounds {
		if i >= len(s.rounds) {
			results.Later += bases * len(s.graph.points(r, [][]Choice{nil})) * (&study{round: r}).size()
		}
		for _, st := range slices.Concat(s.rounds[min(i, len(s.rounds)):min(i+1, len(s.rounds))]...) {
			results.Later += st.size() - len(st.trials)
			for _, t := range st.trials {
				o := s.outcome(t)
				o.Number, o.Round = len(results.Trials)+1, i+1
				results.Trials = append(results.Trials, o)
			}
		}
		bases = r.Keep
	}
	results.rank()
	return results, nil
}

func (s *Scan) outcome(t *trial) *Outcome {
	r, l := t.round, s.graph.look(t, t.rung)
	o := &Outcome{
		Params: s.graph.Params(t.choices), State: l.state, Objective: r.Objective, Metrics: l.metrics, Spread: l.spread,
		Copies: l.copies, Error: l.failure.Message, BadInput: l.failure.BadInput, loss: r.loss(l), rung: t.rung,
	}
	if o.Metrics == nil {
		o.Metrics = s.metricsOf(l.labels, l.passes[0])
	}
	if t.rung < r.rungs()-1 {
		if o.Share = r.Early.Share(t.rung); t.stopped {
			o.State = store.Stopped
		} else if l.state == store.Done {
			o.State = store.Pending
		}
	}
	for _, pass := range l.passes {
		for i, stage := range pass {
			so := StageOutcome{Label: l.labels[i], Key: stage.Key, State: s.states[stage], Stage: stage, Artifact: s.Known(stage)}
			if failure, failed := s.Failures[stage.Key]; so.Artifact != nil {
				so.State, so.Address, so.Folder, so.Seconds = store.Done, so.Artifact.Address, s.Store.Where(so.Artifact), so.Artifact.Seconds
			} else if failed {
				so.State, so.Error = store.Failed, failure.Message
			}
			if so.State = cmp.Or(so.State, Skipped); so.State == store.Running && o.State == store.Pending {
				o.State = store.Running
			}
			o.Stages = append(o.Stages, so)
		}
	}
	if o.Error != "" {
		o.State = store.Failed
	}
	return o
}

func (r *Results) rank() {
	class := func(o *Outcome) int {
		c := 2 * slices.Index([]string{store.Done, store.Stopped, store.Running, store.Pending, store.Failed}, o.State)
		if o.Copies && o.State == store.Done {
			return 3 // after the stopped ones, so that it is never first where there is another
		}
		return c
	}
	slices.SortStableFunc(r.Trials, func(a, b *Outcome) int {
		if order := cmp.Or(b.Round-a.Round, class(a)-class(b), b.rung-a.rung); order != 0 || class(a) > 3 {
			return order
		}
		return cmp.Compare(a.loss, b.loss)
	})
	ranks := map[int]int{}
	for _, o := range r.Trials {
		if class(o) == 0 && o.Objective != nil {
			ranks[o.Round]++
			o.Rank = ranks[o.Round]
		}
	}
}

// Count returns the trials in a state.
func (r *Results) Count(state string) (n int) {
	for _, o := range r.Trials {
		if o.State == state {
			n++
		}
	}
	return n
}

// ByNumber returns the trials in the order that they were planned.
func (r *Results) ByNumber() []*Outcome {
	return slices.SortedFunc(slices.Values(r.Trials), func(a, b *Outcome) int { return a.Number - b.Number })
}

// Stages returns each distinct stage of the trials once, in the order of the trials' numbers.
func (r *Results) Stages() (all []StageOutcome) {
	seen := map[string]bool{}
	for _, o := range r.ByNumber() {
		for _, stage := range o.Stages {
			if !seen[stage.Key] {
				seen[stage.Key], all = true, append(all, stage)
			}
		}
	}
	return all
}

// Ending returns the state of a run that has nothing left to do.
func (r *Results) Ending() string {
	if r.Count(store.Failed) > 0 {
		return store.Failed
	}
	return store.Done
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
