// Package schedule works out, from a plan and a store, which stages can run next and how the
// trials rank. It computes no stage, and knows no metric: the plan gives it the objective.
package schedule

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Scheduler works out where a plan stands and what to run next. All that it knows follows from the
// plan, the store and the failures, so a new one on another machine arrives at the same answers.
// It is not for concurrent use.
type Scheduler struct {
	Locator
	// Failures are the stages that the run gave up on, by key.
	Failures map[string]records.Failure

	graph *plan.Graph
	// studies has those of each round that has begun. A round begins when the one before has ended.
	studies [][]*study
	// searches has the names of the stored searches that the scheduler has read.
	searches map[string]bool
}

// New returns a scheduler of a plan in a store.
func New(p *plan.Plan, s *store.Store) *Scheduler {
	return &Scheduler{
		Locator:  Locator{Store: s},
		Failures: map[string]records.Failure{},
		graph:    p.Graph(),
		searches: map[string]bool{},
	}
}

// LoadFailures reads a run's failures from the store.
func (s *Scheduler) LoadFailures(ctx context.Context, run string) error {
	failures, err := s.Store.Failures.List(ctx, run)
	if err != nil {
		return err
	}
	for _, failure := range failures {
		s.Failures[failure.Key] = failure
	}
	return nil
}

// Next returns the tickets of up to room stages that can start, earlier trials first, and whether
// the whole plan has ended. running holds the keys of the stages that are under way.
func (s *Scheduler) Next(
	ctx context.Context, running map[string]bool, room int,
) (tickets []plan.Ticket, complete bool, err error) {
	w := s.newWalk(running)
	w.room = max(0, room)
	complete, err = w.visitRounds(ctx)
	if err != nil {
		return nil, false, err
	}
	return w.ready, complete, nil
}

func (s *Scheduler) hasFailed(stage *plan.Stage) bool {
	_, failed := s.Failures[stage.Key]
	return failed
}
