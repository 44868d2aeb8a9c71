package plan

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/sweep"
)

// Scan works out where a plan stands and what to run next. All that it knows follows from the plan, the
// store and the failures, so a new one on another machine arrives at the same. It is not for concurrent use.
type Scan struct {
	Locator
	// Failures are the stages that the run gave up on, by key.
	Failures map[string]store.Failure

	graph    *Graph
	rounds   [][]*study
	searches map[string]bool // the stored searches that it has read
	complete bool

	// For one walk.
	running map[string]bool
	room    int // for more stages; below 0 for no limit
	ready   []*Stage
	states  map[*Stage]string
}

// Skipped is the state of a stage whose input failed.
const Skipped = "skipped"

// In returns a scan of the plan in a store.
func (p *Plan) In(s *store.Store) *Scan {
	return &Scan{Locator: Locator{Store: s}, Failures: map[string]store.Failure{}, graph: p.Graph(), searches: map[string]bool{}}
}

// LoadFailures reads a run's failures from the store.
func (s *Scan) LoadFailures(ctx context.Context, run string) error {
	failures, err := s.Store.Failures(ctx, run)
	for _, f := range failures {
		s.Failures[f.Key] = f
	}
	return err
}

// Next returns up to n stages that can start, earlier trials first, and whether the whole plan has ended.
// running holds the keys of the stages that are under way.
func (s *Scan) Next(ctx context.Context, running map[string]bool, n int) (ready []*Stage, complete bool, err error) {
	err = s.walk(ctx, running, max(0, n))
	return s.ready, s.complete, err
}

func (s *Scan) walk(ctx context.Context, running map[string]bool, room int) error {
	s.running, s.room, s.ready, s.states, s.complete = running, room, nil, map[*Stage]string{}, false
	bases := [][]Choice{nil}
	for i, r := range s.graph.Rounds {
		if i == len(s.rounds) {
			studies, err := s.graph.studies(r, bases)
			if err != nil {
				return err
			}
			s.rounds = append(s.rounds, studies)
		}
		best, complete, err := s.walkRound(ctx, r, s.rounds[i])
		if err != nil || !complete {
			return err
		}
		bases = nil
		for _, t := range best {
			bases = append(bases, t.choices)
		}
	}
	s.complete = true
	return nil
}

// walkRound asks for lower rungs first, so a trial goes on before its rung is complete only when a slot
// would stand idle. The end is the same as if all had waited.
func (s *Scan) walkRound(ctx context.Context, r *Round, studies []*study) (best []*trial, complete bool, err error) {
	if best, complete, err = s.enter(ctx, studies); err != nil {
		return nil, false, err
	}
	for rung := range r.rungs() {
		var finished []*trial
		for _, t := range best {
			t.rung, t.stopped = rung, false
			l, err := s.check(ctx, t, rung)
			if err != nil {
				return nil, false, err
			}
			if complete = complete && l.state != store.Pending; l.state == store.Done {
				finished = append(finished, t)
			}
		}
		wanted := r.Keep
		if rung < r.rungs()-1 {
			wanted = r.Early.Promoted(len(finished), complete)
			for _, t := range finished {
				t.stopped = complete
			}
		} else if !complete {
			break
		}
		eligible := slices.DeleteFunc(finished, func(t *trial) bool { return t.looks[rung].copies })
		best = sweep.Best(eligible, wanted, func(t *trial) float64 { return r.loss(t.looks[rung]) })
	}
	return best, complete, nil
}

// enter returns a round's trials, and whether no more will come. A search grows only while there is room for its next trial.
func (s *Scan) enter(ctx context.Context, studies []*study) (trials []*trial, all bool, err error) {
	if err := s.lookAhead(ctx, studies); err != nil {
		return nil, false, err
	}
	all = true
	for _, st := range studies {
		for n, waiting := 0, 0; len(st.trials) < st.size(); n++ {
			if n == len(st.trials) {
				// Trials that wait for a shared stage take no slot, and must not let the search run ahead of its results.
				added, err := s.extend(ctx, st, s.room > 0 && waiting < s.room+len(s.running)+len(s.ready))
				if err != nil {
					return nil, false, err
				}
				if !added {
					break
				}
			}
			l, err := s.check(ctx, st.trials[n], 0)
			if err != nil {
				return nil, false, err
			}
			if l.state == store.Pending {
				waiting++
			}
		}
		trials, all = append(trials, st.trials...), all && len(st.trials) == st.size()
	}
	return trials, all, nil
}

// lookAhead looks many trials up at once, where all are wanted.
func (s *Scan) lookAhead(ctx context.Context, studies []*study) error {
	if s.room >= 0 {
		return nil
	}
	var levels [][]*Stage
	seen := map[*Stage]bool{}
	for _, st := range studies {
		for _, t := range st.trials {
			for _, pass := range s.graph.look(t, 0).passes {
				for i, stage := range pass {
					if i == len(levels) {
						levels = append(levels, nil)
					}
					if !seen[stage] {
						seen[stage], levels[i] = true, append(levels[i], stage)
					}
				}
			}
		}
	}
	for _, level := range levels {
		level = slices.DeleteFunc(level, func(stage *Stage) bool { return s.Known(stage) != nil || !s.inputsKnown(stage) })
		if err := parallel.Waiting(ctx, len(level), func(i int) error {
			_, err := s.Locate(ctx, level[i])
			return err
		}); err != nil {
			return err
		}
		for _, stage := range level {
			if _, failed := s.Failures[stage.Key]; s.Known(stage) == nil && !failed && !s.running[stage.Key] {
				s.states[stage] = store.Pending
			}
		}
	}
	return nil
}

func (s *Scan) inputsKnown(stage *Stage) bool {
	for _, input := range stage.Inputs {
		if s.Known(input) == nil {
			return false
		}
	}
	return true
}

// check brings a look up to date, and notes its stages that can start.
func (s *Scan) check(ctx context.Context, t *trial, rung int) (*look, error) {
	if s.room == 0 && (t.looks == nil || t.looks[rung] == nil) {
		return &look{state: store.Pending}, nil // its stages are made when their turn comes
	}
	l := s.graph.look(t, rung)
	if l.state != store.Pending || s.room == 0 {
		return l, nil
	}
	open := false
	for _, pass := range l.passes {
		for _, stage := range pass {
			state, err := s.state(ctx, stage)
			if err != nil {
				return nil, err
			}
			if open = open || state == store.Pending || state == store.Running; state == store.Failed && l.failure.Key == "" {
				l.failure = s.Failures[stage.Key]
				l.failure.Message = stage.Label + " failed: " + l.failure.Message
			}
		}
	}
	if l.failure.Key != "" && !open {
		l.state = store.Failed
	} else if !open {
		s.conclude(l, t.round.Objective)
	}
	return l, nil
}

func (s *Scan) state(ctx context.Context, stage *Stage) (string, error) {
	if s.Known(stage) != nil {
		return store.Done, nil
	}
	if state, ok := s.states[stage]; ok {
		return state, nil
	}
	state := store.Pending
	_, failed := s.Failures[stage.Key]
	switch {
	case failed:
		state = store.Failed
	case s.running[stage.Key] && s.room >= 0:
		state = store.Running
	case !s.inputsKnown(stage):
		for _, input := range stage.Inputs { // a pass has them before the stage
			if s.states[input] == store.Failed || s.states[input] == Skipped {
				state = Skipped
			}
		}
	case s.room != 0:
		place, err := s.Locate(ctx, stage)
		if err != nil || place.Artifact != nil {
			return store.Done, err
		}
		if s.room > 0 {
			s.room, s.ready = s.room-1, append(s.ready, stage)
		} else if s.running[stage.Key] {
			state = store.Running
		}
	}
	s.states[stage] = state
	return state, nil
}

// metricsOf returns the metrics of a pass's finished stages, as LABEL.NAME.
func (s *Scan) metricsOf(labels []string, pass []*Stage) map[string]float64 {
	metrics := map[string]float64{}
	for i, stage := range pass {
		if m := s.Known(stage); m != nil {
			for name, value := range m.Metrics {
				metrics[labels[i]+"."+name] = value
			}
		}
	}
	return metrics
}

// conclude takes the mean and the sample deviation over seeds of the metrics that all seeds have.
func (s *Scan) conclude(l *look, objective *sweep.Objective) {
	l.state, l.metrics = store.Done, s.metricsOf(l.labels, l.passes[0])
	if len(l.passes) > 1 {
		values := map[string][]float64{}
		for _, pass := range l.passes {
			for name, value := range s.metricsOf(l.labels, pass) {
				values[name] = append(values[name], value)
			}
		}
		l.metrics, l.spread = map[string]float64{}, map[string]float64{}
		for name, each := range values {
			if len(each) == len(l.passes) {
				l.metrics[name], l.spread[name] = stat.MeanStdDev(each, nil)
			}
		}
		maps.DeleteFunc(l.spread, func(_ string, v float64) bool { return math.IsNaN(v - v) })
	}
	if objective == nil {
		return
	}
	if _, ok := l.metrics[objective.Metric]; !ok {
		l.state = store.Failed
		l.failure.Message = fmt.Sprintf("the trial has no metric %s; %s", objective.Metric, spec.Suggest(objective.Metric, slices.Sorted(maps.Keys(l.metrics))))
	}
	for name, value := range l.metrics {
		if _, own, _ := strings.Cut(name, "."); own == "novelty" && value < objective.MinNovelty {
			l.copies = true
		}
	}
}
