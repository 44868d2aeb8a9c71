package workflows

import (
	"cmp"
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
	// maxInterruptions ends a stage that takes its worker down with it each time.
	maxInterruptions = 500
	// maxLosses ends a run whose artifacts keep going as soon as they are made.
	maxLosses = 1000
	forever   = 10 * 365 * 24 * time.Hour
)

// compute counts a stage's tries itself, as Temporal's retry policy would let lost workers use them up.
func (r *run) compute(ctx workflow.Context, task activities.Task) *store.Failure {
	queue := task.Queue
	if r.Own != "" && !plan.ForeignQueue(queue) {
		queue = r.Own
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: cmp.Or(task.Timeout, forever), HeartbeatTimeout: r.Silence,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
		Summary: task.Ticket.Label, // names the stage in Temporal's web UI
	})
	request, tries := activities.StageRequest{Run: r.Run, Plan: r.Plan, Ticket: task.Ticket}, map[string]int{}
	for {
		err := workflow.ExecuteActivity(ctx, activities.RunStageName, request).Get(ctx, nil)
		if err == nil || ctx.Err() != nil {
			return nil
		}
		kind, message := classify(err, task)
		tries[kind]++
		var pause time.Duration
		switch n := tries[kind]; {
		case kind == activities.InputGone && r.Losses < maxLosses:
			r.Losses++ // what was known of the store is forgotten, and the stage comes up again after its input
			return nil
		case kind == activities.Busy:
			pause = time.Duration(min(n, 120)) * 2 * time.Second
		case kind == activities.Interrupted && n <= maxInterruptions:
			pause = time.Duration(n) * 100 * time.Millisecond
		case kind == "" && n <= task.Retries:
			pause = 250 * time.Millisecond << min(n, 8)
		default:
			return &store.Failure{Key: task.Key, Message: message, BadInput: kind == activities.BadInput}
		}
		if workflow.Sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func classify(err error, task activities.Task) (kind, message string) {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		if timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT {
			return activities.Interrupted, "its worker kept being lost; check the worker's memory"
		}
		return "", activities.TimedOut(task.Timeout)
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		switch kind := failure.Type(); kind {
		case activities.BadInput, activities.Permanent, activities.Interrupted, activities.Busy, activities.InputGone:
			return kind, failure.Message()
		}
		return "", failure.Message()
	}
	if temporal.IsCanceledError(err) { // by a worker that was stopping
		return activities.Interrupted, err.Error()
	}
	return "", err.Error()
}
