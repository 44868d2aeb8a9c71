package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// StageRequest names a stage of a run.
type StageRequest struct {
	Run        string      `json:"run"`
	Plan       string      `json:"plan"`
	Submission string      `json:"submission,omitempty"`
	Ticket     plan.Ticket `json:"ticket"`
}

// Outcome is how a try at a stage ended.
type Outcome struct {
	Kind    string `json:"kind"`
	Message string `json:"message,omitempty"`
}

// The kinds of outcome. Each but Succeeded is also the type of the error that RunStage returns.
const (
	Succeeded   = "Succeeded"
	Retryable   = ""            // a failure that counts against the stage's retries
	BadInput    = "BadInput"    // a failure that the user must mend
	Permanent   = "Permanent"   // any other failure that a retry would meet again
	Interrupted = "Interrupted" // the worker stopped, was lost, or had no slot for it
	HandedBack  = "HandedBack"  // this worker cannot compute it, until someone mends that
	Busy        = "Busy"        // an earlier try of this run is still computing it
	Shared      = "Shared"      // another run is computing it
	InputGone   = "InputGone"   // an input has to be computed again
)

// kindError is an error whose kind of outcome is known where it arises.
type kindError struct {
	error
	kind string
}

func (e kindError) Unwrap() error { return e.error }

var errInputGone = kindError{errors.New("an input is missing or damaged"), InputGone}

const longestMessage = 4000

// RunStage computes a stage unless the store has it. Running it twice at once is safe.
func (a *Activities) RunStage(ctx context.Context, request StageRequest) error {
	ctx, tether := tie(ctx)
	at := a.newAttempt(request, tether.silence)
	at.tellTrouble = tether.tell
	outcome := at.try(ctx)
	tether.untie(ctx, at.key(), request.Submission, outcome)
	if outcome.Kind == Succeeded {
		return nil
	}
	return temporal.NewApplicationError(outcome.Message, outcome.Kind)
}

func (a *Activities) newAttempt(request StageRequest, leaseTerm time.Duration) *attempt {
	at := &attempt{Activities: a, request: request, leaseTerm: leaseTerm, tellTrouble: func(string) {}}
	at.machine, _ = os.Hostname() // only for people
	return at
}

// try makes the attempt, and tells people how it ended. It waits out any fault of the store.
func (a *attempt) try(ctx context.Context) Outcome {
	ctx = store.Enduring(ctx, a)
	err := a.claim(ctx)
	if err == nil {
		return Outcome{Kind: Succeeded}
	}
	outcome := Outcome{Kind: classify(ctx, err), Message: sendable(err.Error())}
	started := !a.start.IsZero()
	switch outcome.Kind {
	case HandedBack:
		a.handBack(ctx, outcome.Message)
	case Shared, Busy, Interrupted:
		if started {
			a.emit(Event{Kind: Stopped, Message: outcome.Message})
		} else if outcome.Kind == Shared && a.isNews(outcome.Message) {
			a.emit(Event{Kind: Waiting, Message: outcome.Message})
		}
	case InputGone:
		a.warn(outcome.Message + "; computing it again")
		a.emit(Event{Kind: Stopped})
	default:
		a.emit(Event{Kind: Failed, Message: outcome.Message, BadInput: outcome.Kind == BadInput})
	}
	a.saveLastLog(ctx)
	return outcome
}

// sendable cuts a message to what Temporal takes. With invalid UTF-8 the stage would seem to have lost its worker.
func sendable(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), longestMessage)], "?")
}

func classify(ctx context.Context, err error) string {
	known, isKnown := errors.AsType[kindError](err)
	switch {
	case ctx.Err() != nil:
		return Interrupted
	case isKnown:
		return known.kind
	case errors.Is(err, store.ErrUnavailable):
		return HandedBack
	case step.IsBadInput(err):
		return BadInput
	case step.IsPermanent(err):
		return Permanent
	}
	return Retryable
}

// timedOut returns the message for a try that took too long.
func timedOut(limit time.Duration) string {
	return fmt.Sprintf("it ran past its timeout of %v; raise timeout", limit)
}

// every calls a function at an interval, and at once when nudged, until stop is called. nudges may be nil.
func every(interval time.Duration, nudges <-chan struct{}, call func()) (stop func()) {
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-nudges:
			case <-done:
				return
			}
			call()
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

// nudge never blocks. The channel has room for one, which stands for any number.
func nudge(nudges chan<- struct{}) {
	select {
	case nudges <- struct{}{}:
	default:
	}
}
