package activities

import (
	"context"
	"sync"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Epoch names a stretch of a submission during which no artifact is known to have gone.
type Epoch struct {
	plan.Submission
	// Losses counts the times that a stage found an input gone.
	Losses int `json:"losses,omitempty"`
}

// AdvanceRequest asks for stages to start.
type AdvanceRequest struct {
	Epoch
	// Running has the keys of the stages under way, and Room is how many more may start.
	Running []string `json:"running,omitempty"`
	Room    int      `json:"room"`
	// Failed are the failures since the last request, and Failures is their number since the start.
	Failed   []records.Failure `json:"failed,omitempty"`
	Failures int               `json:"failures,omitempty"`
}

// AdvanceReply holds stages to start or, once there are no more, the state in which the run ended.
type AdvanceReply struct {
	Tickets []plan.Ticket `json:"tasks,omitempty"`
	Ending  string        `json:"ending,omitempty"`
}

// sharedScheduler is kept from one request to the next, which saves looking everything up again. A worker that
// has none arrives at the same answers.
type sharedScheduler struct {
	sync.Mutex
	*schedule.Scheduler
	knownFailures int
}

// Advance records failures, and returns stages whose inputs are there. It does not wait out a fault of the store,
// since that would hold up the workflow. The workflow asks again.
func (a *Activities) Advance(ctx context.Context, request AdvanceRequest) (AdvanceReply, error) {
	reply, err := a.advance(ctx, request)
	return reply, a.settle(ctx, request.Run, err)
}

func (a *Activities) advance(ctx context.Context, request AdvanceRequest) (AdvanceReply, error) {
	p, err := a.plans.Load(ctx, request.Plan)
	if err != nil {
		return AdvanceReply{}, err
	}
	scheduler, ok := a.schedulers.Get(request.Epoch)
	if !ok {
		scheduler = &sharedScheduler{Scheduler: schedule.New(p, a.config.Store)}
		a.schedulers.Add(request.Epoch, scheduler)
	}
	scheduler.Lock()
	defer scheduler.Unlock()
	if err := a.recordFailures(ctx, scheduler, request); err != nil {
		return AdvanceReply{}, err
	}
	running := map[string]bool{}
	for _, key := range request.Running {
		running[key] = true
	}
	tickets, isComplete, err := scheduler.Next(ctx, running, request.Room)
	if err != nil || !isComplete {
		return AdvanceReply{Tickets: tickets}, err
	}

	results, err := a.askStoreAgain(ctx, scheduler, p)
	if err != nil {
		return AdvanceReply{}, err
	}
	if results.Complete {
		return AdvanceReply{Ending: results.Ending()}, nil
	}
	tickets, _, err = scheduler.Next(ctx, running, request.Room)
	return AdvanceReply{Tickets: tickets}, err
}

// askStoreAgain makes a scheduler forget the artifacts that it saw, which may have been deleted since. A run ends
// only if the store still has them all.
func (a *Activities) askStoreAgain(
	ctx context.Context, scheduler *sharedScheduler, p *plan.Plan,
) (*schedule.Results, error) {
	if err := a.config.Store.Holds.AwaitGC(ctx); err != nil {
		return nil, err
	}
	fresh := schedule.New(p, a.config.Store)
	fresh.Failures = scheduler.Failures
	results, err := fresh.Results(ctx, nil)
	if err != nil {
		return nil, err
	}
	scheduler.Scheduler = fresh
	return results, nil
}

func (a *Activities) recordFailures(ctx context.Context, scheduler *sharedScheduler, request AdvanceRequest) error {
	for _, failure := range request.Failed {
		if err := a.config.Recorder.RecordFailure(ctx, request.Run, failure); err != nil {
			return err
		}
		scheduler.Failures[failure.Key] = failure
	}
	anotherWorkerWasTold := scheduler.knownFailures+len(request.Failed) < request.Failures
	if anotherWorkerWasTold {
		if err := scheduler.LoadFailures(ctx, request.Run); err != nil {
			return err
		}
	}
	scheduler.knownFailures = request.Failures
	return nil
}
