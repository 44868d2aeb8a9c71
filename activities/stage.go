package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// StageRequest names a stage of a run.
type StageRequest struct {
	Run    string      `json:"run"`
	Plan   string      `json:"plan"`
	Ticket plan.Ticket `json:"ticket"`
}

var errInputGone = errors.New("an input is missing or damaged")

// RunStage computes a stage unless the store has it. Running it twice at once is safe.
func (a *Activities) RunStage(ctx context.Context, request StageRequest) error {
	// A ticker beats, as a step may be compiling or uploading for long. Cancellation comes in the replies.
	defer every(500*time.Millisecond, func() { activity.RecordHeartbeat(ctx) })()
	at := &attempt{Activities: a, run: request.Run}
	at.machine, _ = os.Hostname() // only for people
	p, err := a.plan(ctx, request.Plan)
	if err == nil {
		at.stage = p.Graph().Stage(request.Ticket)
		err = at.claim(ctx)
	}
	if err == nil {
		return nil
	}
	kind, message := a.classify(ctx, err), err.Error()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && at.stage != nil {
		kind, message = "", TimedOut(at.stage.Timeout)
	}
	switch {
	case at.stage == nil || kind == Busy && at.start.IsZero():
	case kind == Busy || kind == Interrupted && ctx.Err() != nil:
		at.emit(Event{Kind: Stopped, Message: message})
	case kind == InputGone:
		at.warn(message + "; computing it again")
		at.emit(Event{Kind: Stopped})
	default:
		at.emit(Event{Kind: Failed, Message: message, BadInput: kind == BadInput})
	}
	at.saveLog(ctx)
	// Temporal cannot send invalid UTF-8, and the stage would seem to have lost its worker.
	return temporal.NewApplicationError(strings.ToValidUTF8(message[:min(len(message), 4000)], "?"), kind)
}

// TimedOut returns the message for a try that took too long, which the worker or the workflow may notice first.
func TimedOut(limit time.Duration) string {
	return fmt.Sprintf("it ran past its timeout of %v; raise timeout", limit)
}

func (a *Activities) classify(ctx context.Context, err error) string {
	switch {
	case errors.Is(err, store.ErrLeased):
		return Busy
	case ctx.Err() != nil:
		return Interrupted
	case errors.Is(err, errInputGone):
		return InputGone
	case a.Lock == "" && (errors.Is(err, store.ErrUnavailable) || errors.Is(err, syscall.ENOSPC)):
		return Interrupted // a team's run waits for its machines to be mended; a user at a terminal is told
	case step.IsBadInput(err):
		return BadInput
	case step.IsPermanent(err):
		return Permanent
	}
	return ""
}

// every calls a function at an interval until stop is called.
func every(interval time.Duration, call func()) (stop func()) {
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				call()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

// claim takes a slot and the stage's lease, and computes the stage if it is still missing by then.
func (a *attempt) claim(ctx context.Context) error {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	const patience = 10 * time.Second // of a team's worker, whose slot others can use
	for start, told := time.Now(), false; ; told = true {
		if done, err := a.locate(ctx); done || err != nil {
			return err
		}
		lease, err := a.Store.Acquire(ctx, a.training, store.Holder{Run: a.run, Stage: a.stage.Key, Machine: a.machine, Lock: a.Lock}, a.dead)
		if err == nil {
			return a.underLease(ctx, lease)
		}
		if !errors.Is(err, store.ErrLeased) || a.Lock == "" && time.Since(start) > patience {
			return err
		}
		if !told {
			a.emit(Event{Kind: Waiting, Message: err.Error()})
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Since(start)/4+20*time.Millisecond, 2*time.Second)):
		}
	}
}

// locate finds the stage's place, and reports whether its artifact is there.
func (a *attempt) locate(ctx context.Context) (done bool, err error) {
	a.locator.Store = a.Store
	if a.place, err = a.locator.Locate(ctx, a.stage); err != nil || a.place.Artifact != nil {
		return true, err
	}
	switch a.training = a.place.Address; {
	case a.stage.Pinned != "":
		return false, step.BadInput("the artifact %.12s is gone or damaged; compute or copy it again", a.stage.Pinned)
	case a.place.Address == "":
		return false, errInputGone
	case a.stage.Whole != nil:
		a.training = store.Address(a.stage.Whole.Key, a.place.Inputs)
	}
	return false, nil
}

// dead reports whether a lease's holder is known to be gone, so that no one need wait for it to lapse.
func (a *attempt) dead(h store.Holder) bool {
	if h.Run == a.run && h.Stage == a.stage.Key { // a workflow tries a stage again only when it has given up on the last try
		return true
	}
	if h.Lock == "" || h.Machine != a.machine {
		return false
	}
	lock := flock.New(h.Lock, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, _ := lock.TryRLock() // another user's lock cannot be opened, and proves nothing
	return free
}

func (a *attempt) underLease(outer context.Context, lease *store.Lease) error {
	defer func() {
		parting, cancel := briefly(outer)
		defer cancel()
		lease.Release(parting)
	}()
	if done, err := a.locate(outer); done || err != nil {
		return err
	}
	if err := outer.Err(); err != nil { // a stopping worker may be handed the retry of the stage that it just stopped
		return err
	}
	a.start = time.Now()
	ctx, stop := context.WithCancelCause(outer)
	stopRenewing := every(store.LeaseTerm/6, func() {
		if err := lease.Renew(ctx); errors.Is(err, store.ErrLeased) {
			stop(err)
		}
	})
	stopPublishing := every(time.Second, func() { a.publish(ctx) })
	err := a.compute(ctx)
	if err != nil && errors.Is(context.Cause(ctx), store.ErrLeased) {
		err = store.ErrLeased
	}
	stop(nil)
	stopRenewing()
	stopPublishing()
	a.withdraw(outer)
	return err
}
