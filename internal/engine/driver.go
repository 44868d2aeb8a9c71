package engine

import (
	"context"
	"crypto/rand"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/workers"
)

// ErrCancelled is what a submission ends with when another command cancels its run.
var ErrCancelled = workers.ErrCancelled

// driver is all that differs between a local run and a team's.
type driver interface {
	// drive records the start, has the missing stages computed, and returns when the run has ended.
	drive(ctx context.Context, s *submission) error
	// detach is drive, but returns as soon as the run goes on without this process.
	detach(ctx context.Context, s *submission) error
	// assess finds out how a run that is recorded as running really stands.
	assess(ctx context.Context, run records.Run) Run
	// stop ends a run that is running. Its trainings save a checkpoint.
	stop(ctx context.Context, run Run) error
	// unserved returns the queues on which a stage of a running run waits for a worker that may not be there.
	unserved(ctx context.Context, status schedule.Status) []string
}

func (e *Engine) driverOf(run records.Run) driver {
	if run.Cluster == "" {
		return local{e}
	}
	return team{e}
}

// order returns what a workflow is started with.
func (s *submission) order(window int) workers.Order {
	return workers.Order{
		Submission: plan.Submission{Run: s.run.ID, Plan: s.run.Plan, SubmissionID: rand.Text()},
		Window:     window,
		Silence:    s.options.Silence,
	}
}
