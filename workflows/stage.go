package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// mostLosses ends a run whose artifacts keep going as soon as they are made.
const mostLosses = 1000

// compute makes attempts at a stage until it has an end, and returns the failure if that end is one.
//
// It counts the attempts itself, since Temporal's retry policy would let lost workers use them up. What is no
// fault of the stage is tried again without limit.
func (e *execution) compute(ctx workflow.Context, ticket plan.Ticket) *records.Failure {
	key := ticket.Key
	for waits := 1; ; waits++ {
		outcome := e.nextOutcome(ctx, ticket)
		if outcome.Kind == stage.Succeeded || ctx.Err() != nil {
			return nil
		}
		e.noteShared(key, outcome.Kind == stage.Shared)
		failure := &records.Failure{Key: key, Message: outcome.Message, BadInput: outcome.Kind == stage.BadInput}
		pause := growingPause(waits, longestPause)
		switch outcome.Kind {
		case stage.BadInput, stage.Permanent:
			return failure
		case stage.InputGone:
			if e.Losses >= mostLosses {
				return failure
			}
			// In the new epoch the scheduler asks the store again, and the stage comes up after its input.
			e.Losses++
			return nil
		case stage.Retryable:
			e.FailedAttempts[key]++
			if e.FailedAttempts[key] > ticket.Retries {
				return failure
			}
			pause = doublingPause(e.FailedAttempts[key])
		case stage.Interrupted:
			pause = growingPause(waits, 2*time.Second)
		}
		if e.pause(ctx, key, pause) != nil {
			return nil
		}
	}
}

// doublingPause goes from half a second after the first failure to about a minute.
func doublingPause(failures int) time.Duration { return 250 * time.Millisecond << min(failures, 8) }

// nextOutcome returns what a forgotten attempt has reported, or else makes a new attempt.
func (e *execution) nextOutcome(ctx workflow.Context, ticket plan.Ticket) stage.Outcome {
	if outcome, isReported := e.Late[ticket.Key]; isReported {
		delete(e.Late, ticket.Key)
		return outcome
	}
	return e.attempt(ctx, ticket)
}

func (e *execution) noteShared(key string, isShared bool) {
	if !isShared {
		delete(e.shared, key)
	} else if !e.shared[key] {
		e.shared[key] = true
		e.vacated++
	}
}

// pause ends early if a forgotten attempt at the stage reports.
func (e *execution) pause(ctx workflow.Context, key string, length time.Duration) error {
	_, err := workflow.AwaitWithTimeout(ctx, length, func() bool {
		_, isReported := e.Late[key]
		return isReported
	})
	return err
}

func (e *execution) attempt(ctx workflow.Context, ticket plan.Ticket) stage.Outcome {
	queue := ticket.Queue
	if e.OwnQueue != "" && !plan.ForeignQueue(queue) {
		queue = e.OwnQueue
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue,
		// The worker holds a stage to its timeout, since only the worker knows when the step began.
		StartToCloseTimeout: forever,
		HeartbeatTimeout:    activities.HeartbeatTimeout(e.Silence),
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary:             ticket.Position.Label, // names the stage in Temporal's web UI
	})
	attempting, cancel := workflow.WithCancel(ctx)
	result := workflow.ExecuteActivity(attempting, activities.RunStageName, ticket)
	// If the run is cancelled meanwhile, the result says so.
	_ = workflow.Await(ctx, func() bool { return result.IsReady() || e.hasFailedLate(ticket) })
	if !result.IsReady() {
		// This attempt has only waited in the queue, for the slot of the forgotten one that has now failed.
		cancel()
	}
	return outcomeOf(result.Get(ctx, nil))
}

// hasFailedLate reports whether a forgotten attempt has reported a failure after which the stage gets no other.
func (e *execution) hasFailedLate(ticket plan.Ticket) bool {
	outcome, isReported := e.Late[ticket.Key]
	if !isReported {
		return false
	}
	if outcome.Kind == stage.Retryable {
		return e.FailedAttempts[ticket.Key] >= ticket.Retries
	}
	return outcome.Kind.IsFinal()
}

// outcomeOf says what an activity's error means.
func outcomeOf(err error) stage.Outcome {
	if err == nil {
		return stage.Outcome{Kind: stage.Succeeded}
	}
	timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
	workerLost := timedOut && timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT
	workerStopped := temporal.IsCanceledError(err)
	if workerLost || workerStopped {
		return stage.Outcome{Kind: stage.Interrupted, Message: err.Error()}
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return stage.Outcome{Kind: stage.Retryable, Message: err.Error()}
	}
	kind := stage.Kind(failure.Type())
	switch kind {
	case stage.BadInput, stage.Permanent, stage.Interrupted, stage.HandedBack,
		stage.Busy, stage.Shared, stage.InputGone:
		return stage.Outcome{Kind: kind, Message: failure.Message()}
	}
	return stage.Outcome{Kind: stage.Retryable, Message: failure.Message()}
}
