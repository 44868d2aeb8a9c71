package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

const (
	// maxLosses ends a run whose artifacts keep going as soon as they are made.
	maxLosses = 1000
	forever   = 10 * 365 * 24 * time.Hour
	// longestPause is the most time between two looks at something that is waited for. The reason for a wait
	// is stored at each look, and must not go stale in between.
	longestPause = store.StaleAfter / 2
)

func growingPause(tries int, longest time.Duration) time.Duration {
	return min(time.Duration(tries)*250*time.Millisecond, longest)
}

// compute counts a stage's tries itself, as Temporal's retry policy would let lost workers use them up.
// What is no fault of the stage is tried again without limit.
func (r *run) compute(ctx workflow.Context, task activities.Task) *store.Failure {
	for waits := 1; ; waits++ {
		outcome, isLate := r.Late[task.Key]
		if isLate {
			delete(r.Late, task.Key)
		} else {
			outcome = r.try(ctx, task)
		}
		if outcome.Kind == activities.Succeeded || ctx.Err() != nil {
			return nil
		}
		r.noteShared(task.Key, outcome.Kind == activities.Shared)
		failure := &store.Failure{Key: task.Key, Message: outcome.Message, BadInput: outcome.Kind == activities.BadInput}
		pause := growingPause(waits, longestPause)
		switch outcome.Kind {
		case activities.BadInput, activities.Permanent:
			return failure
		case activities.InputGone:
			if r.Losses >= maxLosses {
				return failure
			}
			r.Losses++ // what was known of the store is forgotten, and the stage comes up again after its input
			return nil
		case activities.Retryable:
			r.Tries[task.Key]++
			if r.Tries[task.Key] > task.Retries {
				return failure
			}
			pause = 250 * time.Millisecond << min(r.Tries[task.Key], 8)
		case activities.Interrupted:
			pause = growingPause(waits, 2*time.Second)
		}
		if r.pause(ctx, task.Key, pause) != nil {
			return nil
		}
	}
}

func (r *run) noteShared(key string, shared bool) {
	if !shared {
		delete(r.shared, key)
	} else if !r.shared[key] {
		r.shared[key] = true
		r.news++
	}
}

// pause ends early if a forgotten try at the stage reports.
func (r *run) pause(ctx workflow.Context, key string, length time.Duration) error {
	_, err := workflow.AwaitWithTimeout(ctx, length, func() bool {
		_, reported := r.Late[key]
		return reported
	})
	return err
}

func (r *run) try(ctx workflow.Context, task activities.Task) activities.Outcome {
	queue := task.Queue
	if r.Own != "" && !plan.ForeignQueue(queue) {
		queue = r.Own
	}
	// The worker holds a stage to its timeout, as only it knows when the step began.
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: forever, HeartbeatTimeout: activities.HeartbeatTimeout(r.Silence),
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary: task.Ticket.Label, // names the stage in Temporal's web UI
	})
	request := activities.StageRequest{Run: r.Run, Plan: r.Plan, Submission: r.Submission, Ticket: task.Ticket}
	trying, cancel := workflow.WithCancel(ctx)
	result := workflow.ExecuteActivity(trying, activities.RunStageName, request)
	_ = workflow.Await(ctx, func() bool { return result.IsReady() || r.failedLate(task) }) // the result tells of a cancel
	if !result.IsReady() {
		cancel() // it has waited in the queue for the slot of the try that failed
	}
	return outcomeOf(result.Get(ctx, nil))
}

// outcomeOf says what an activity's error means.
func outcomeOf(err error) activities.Outcome {
	if err == nil {
		return activities.Outcome{Kind: activities.Succeeded}
	}
	timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
	workerLost := timedOut && timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT
	workerStopped := temporal.IsCanceledError(err)
	if workerLost || workerStopped {
		return activities.Outcome{Kind: activities.Interrupted, Message: err.Error()}
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return activities.Outcome{Kind: activities.Retryable, Message: err.Error()}
	}
	switch kind := failure.Type(); kind {
	case activities.BadInput, activities.Permanent, activities.Interrupted, activities.HandedBack,
		activities.Busy, activities.Shared, activities.InputGone:
		return activities.Outcome{Kind: kind, Message: failure.Message()}
	}
	return activities.Outcome{Kind: activities.Retryable, Message: failure.Message()}
}
