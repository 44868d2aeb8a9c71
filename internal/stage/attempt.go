package stage

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
)

// partingTime is what an attempt that has ended gets for a last write to the store.
const partingTime = 3 * time.Second

// attempt is one go at a stage. It is also the step.Host of the step's job.
type attempt struct {
	worker     *InProcess
	store      *store.Store
	ticket     plan.Ticket
	supervisor Supervisor

	// These are found while the stage is claimed. stage stays nil if the plan cannot be read.
	stage   *plan.Stage
	step    *step.Step
	locator schedule.Locator
	place   schedule.Place
	// begunAt is when the attempt had its lease, and began to compute.
	begunAt time.Time

	slot       slot
	journal    journal
	stalls     stalls
	resumption resumption
	// fetched are the files that the step reads in the store's own folders.
	fetched    []artifacts.Local
	lostDevice atomic.Bool
}

func newAttempt(worker *InProcess, ticket plan.Ticket, supervisor Supervisor) *attempt {
	a := &attempt{worker: worker, store: worker.Store, ticket: ticket, supervisor: supervisor}
	a.locator.Store = worker.Store
	a.slot.worker = worker
	a.stalls.attempt = a
	return a
}

func (a *attempt) hasBegun() bool { return !a.begunAt.IsZero() }

// enduring makes calls to the store wait out any fault, and tell people while they do.
func (a *attempt) enduring(ctx context.Context) context.Context {
	return bucket.Enduring(ctx, &a.stalls)
}

func (a *attempt) execute(ctx context.Context) Outcome {
	ctx = a.enduring(ctx)
	outcome := OutcomeOf(ctx, a.claim(ctx))
	if outcome.Kind != Succeeded {
		a.report(ctx, outcome)
		a.saveLastLog(ctx)
	}
	return outcome
}

// report tells people why an attempt did not succeed.
func (a *attempt) report(ctx context.Context, outcome Outcome) {
	switch outcome.Kind {
	case HandedBack:
		a.handBack(ctx, outcome.Message)
	case Shared, Busy, Interrupted:
		if a.hasBegun() {
			a.emit(event.Event{Kind: event.Stopped, Message: outcome.Message})
		} else if outcome.Kind == Shared && a.isNews(outcome.Message) {
			a.emit(event.Event{Kind: event.Waiting, Message: outcome.Message})
		}
	case InputGone:
		a.warn(outcome.Message + "; computing it again")
		a.emit(event.Event{Kind: event.Stopped})
	default:
		a.emit(event.Event{Kind: event.Failed, Message: outcome.Message, BadInput: outcome.Kind == BadInput})
	}
}

// handBack says why this worker cannot compute the stage. The stored reason goes stale unless it recurs.
func (a *attempt) handBack(ctx context.Context, cause string) {
	if a.hasBegun() || a.isNews(cause) {
		a.emit(event.Event{Kind: event.HandedBack, Message: cause})
	}
	if a.stage == nil {
		return
	}
	ctx, cancel := bucket.Parting(ctx, partingTime)
	defer cancel()
	progress := records.Progress{Key: a.stage.Key, Name: a.stage.Name, Machine: a.worker.machine, Trouble: cause}
	_ = a.store.Progress.Save(ctx, a.ticket.Run, progress) // the worker's own log has the cause too
}

// isNews reports whether this worker has not lately said the same of the stage, which may come back to it every
// few seconds.
func (a *attempt) isNews(message string) bool {
	saidBefore, _ := a.worker.said.ContainsOrAdd(a.ticket.SubmissionID+a.ticket.Key+message, struct{}{})
	return !saidBefore
}

// emit sends an event about the stage, and notes it in the attempt's journal.
func (a *attempt) emit(e event.Event) {
	e.Run = a.ticket.Run
	e.Key = a.ticket.Key
	e.Name = a.ticket.Position.Label
	if a.stage != nil {
		e.Key = a.stage.Key
		e.Name = a.stage.Name
	}
	switch e.Kind {
	case event.Advanced:
		a.journal.advance(e)
	case event.Resumed:
		fmt.Fprintf(&a.journal, "resumed from the checkpoint at step %.0f\n", e.Done)
	case event.Warned, event.Failed, event.Stopped, event.Stalled, event.HandedBack:
		fmt.Fprintf(&a.journal, "%s: %s\n", e.Kind, e.Message)
	}
	a.worker.Observe(e)
}

func (a *attempt) warn(message string) { a.emit(event.Event{Kind: event.Warned, Message: message}) }

// Device implements step.Host.
func (a *attempt) Device() string {
	if a.step.Accelerated && a.stage.Queue != plan.CPUQueue {
		return a.worker.Device
	}
	return "cpu"
}

func (a *attempt) isLook() bool { return a.stage.Whole != nil }

// Share implements step.Host.
func (a *attempt) Share() float64 {
	if a.isLook() {
		return a.stage.Position.Share
	}
	return 1
}

// Progress implements step.Host.
func (a *attempt) Progress(done float64, total int) {
	a.emit(event.Event{Kind: event.Advanced, Done: done, Total: total})
}

// Training implements step.Host.
func (a *attempt) Training(update, total int, loss float64) {
	a.emit(event.Event{Kind: event.Advanced, Done: float64(update), Total: total, Loss: &loss})
}
