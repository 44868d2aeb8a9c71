package engine

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// schedulerLife bounds how long a watcher can miss that an artifact was deleted, since its scheduler remembers
// the artifacts that it has seen.
const schedulerLife = 5 * time.Minute

// Watcher gives one run's status again and again. After the first time, it reads only the stages that had not
// ended. It is not for concurrent use.
type Watcher struct {
	engine    *Engine
	name      string
	recorded  records.Run
	plan      *plan.Plan
	scheduler *schedule.Scheduler
	renewAt   time.Time
}

// Watch returns a watcher of the run with an ID or a name. Unlike a user's reference, that is never taken for a path.
func (e *Engine) Watch(name string) *Watcher { return &Watcher{engine: e, name: name} }

// Status returns where the run stands now.
func (w *Watcher) Status(ctx context.Context) (*Status, error) {
	recorded, err := w.engine.store.Runs.Load(ctx, w.recorded.ID)
	// A new submission forgets the run's failures, which the scheduler would still know.
	isSameSubmission := err == nil && recorded.Submitted.Equal(w.recorded.Submitted)
	if !isSameSubmission || time.Now().After(w.renewAt) {
		if err := w.renew(ctx); err != nil {
			return nil, err
		}
		recorded = w.recorded
	}
	return statusOf(ctx, w.engine.assess(ctx, recorded), w.plan, w.scheduler)
}

func (w *Watcher) renew(ctx context.Context) error {
	recorded, err := w.engine.store.Runs.Find(ctx, w.name)
	if err != nil {
		return err
	}
	p, err := plan.Load(ctx, w.engine.store, recorded.Plan)
	if err != nil {
		return err
	}
	w.recorded = recorded
	w.plan = p
	w.scheduler = schedule.New(p, w.engine.store)
	w.renewAt = time.Now().Add(schedulerLife)
	return nil
}
