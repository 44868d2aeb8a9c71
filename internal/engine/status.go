package engine

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/workers"
)

// Run is a run's record, with the state that the run is really in. One that is recorded as running is interrupted
// if its owner, or its cluster, is known to have lost it.
type Run struct {
	records.Run
	// Trouble is what holds a running run up, with its remedy.
	Trouble string `json:"trouble,omitempty"`
	// IsUnasked says that the state is only the last recorded one, since the user did not name the run's cluster.
	IsUnasked bool `json:"-"`
	// isUnheard says that the run's owner, on another machine, gives no sign of life.
	isUnheard bool
}

// isDriven reports whether a process or a cluster is at work on the run, as far as can be told.
func (r Run) isDriven() bool { return r.State == records.Running && !r.isUnheard }

// Status is where a run, its trials and its stages stand at one moment.
type Status struct {
	Run  Run
	Plan *plan.Plan
	schedule.Status
}

// assess starts no server, and so revives no run.
func (e *Engine) assess(ctx context.Context, recorded records.Run) Run {
	if recorded.State != records.Running {
		return Run{Run: recorded}
	}
	run := e.driverOf(recorded).assess(ctx, recorded)
	if run.State == records.Running && run.Trouble == "" {
		run.Trouble = e.handedBack(ctx, run.ID)
	}
	return run
}

// handedBack returns why a worker could not compute a stage of a run, unless other stages are under way.
func (e *Engine) handedBack(ctx context.Context, run string) string {
	all, _ := e.store.Progress.List(ctx, run) // whoever asks also reads the store, and meets its faults there
	trouble := ""
	for _, progress := range all {
		if progress.Trouble == "" {
			return ""
		}
		trouble = progress.Name + ": " + progress.Trouble
	}
	return trouble
}

// Runs returns the store's runs, the latest first.
func (e *Engine) Runs(ctx context.Context) ([]Run, error) {
	recorded, err := e.store.Runs.List(ctx)
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(recorded))
	err = parallel.Waiting(ctx, len(runs), func(i int) error {
		runs[i] = e.assess(ctx, recorded[i])
		return nil
	})
	return runs, err
}

// RecordedRuns is Runs without asking any owner or cluster, for when only the names matter.
func (e *Engine) RecordedRuns(ctx context.Context) ([]records.Run, error) {
	return e.store.Runs.List(ctx)
}

// Status returns where the run stands that a user has named.
func (e *Engine) Status(ctx context.Context, reference string) (*Status, error) {
	recorded, p, err := e.Load(ctx, reference)
	if err != nil {
		return nil, err
	}
	return statusOf(ctx, e.assess(ctx, recorded), p, schedule.New(p, e.store))
}

func statusOf(ctx context.Context, run Run, p *plan.Plan, scheduler *schedule.Scheduler) (*Status, error) {
	status, err := scheduler.Status(ctx, run.ID, run.State == records.Running)
	if err != nil {
		return nil, err
	}
	return &Status{Run: run, Plan: p, Status: status}, nil
}

// storedStatus returns what the store has of a run, and counts no stage as under way.
func (e *Engine) storedStatus(ctx context.Context, recorded records.Run) (*Status, error) {
	p, err := plan.Load(ctx, e.store, recorded.Plan)
	if err != nil {
		return nil, err
	}
	status, err := schedule.New(p, e.store).Status(ctx, recorded.ID, false)
	if err != nil {
		return nil, err
	}
	return &Status{Run: Run{Run: recorded}, Plan: p, Status: status}, nil
}

// Waits is why a run does not get on.
type Waits struct {
	// UnservedQueues are those on which a stage waits for a worker that may not be there.
	UnservedQueues []string
	// Reasons has a sentence for each such queue, for each stage that was handed back, and for any other trouble.
	Reasons []string
}

// Waits finds out what a run is waiting for.
func (e *Engine) Waits(ctx context.Context, status *Status) Waits {
	var waits Waits
	if status.Run.State == records.Running {
		waits.UnservedQueues = e.driverOf(status.Run.Run).unserved(ctx, status.Status)
	}
	for _, progress := range status.HandedBack {
		waits.Reasons = append(waits.Reasons, progress.Name+": "+progress.Trouble)
	}
	for _, queue := range waits.UnservedQueues {
		waits.Reasons = append(waits.Reasons, workers.UnservedMessage(queue))
	}
	trouble := status.Run.Trouble
	if trouble != "" && !slices.Contains(waits.Reasons, trouble) {
		waits.Reasons = append(waits.Reasons, trouble)
	}
	return waits
}
