package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// beatsPerSilence is how many heartbeats a worker sends in the time that it may go unheard.
const beatsPerSilence = 5

// HeartbeatTimeout returns what Temporal must allow so that no silence shorter than the given one loses a worker.
// A silence can begin just before a heartbeat is due.
func HeartbeatTimeout(silence time.Duration) time.Duration { return silence + silence/beatsPerSilence }

// LateOutcomeName is the signal by which a try reports to its run when Temporal no longer waits for it.
const LateOutcomeName = "LateOutcome"

// LateOutcome is that signal's value.
type LateOutcome struct {
	Outcome
	Key        string `json:"key"`
	Submission string `json:"submission"`
}

// tether ties a try to its run. It sends the heartbeats itself, because the SDK ends an activity as soon as
// one of its own is slow.
//
// Temporal forgets a try when the workflow continues as new, and after an outage that outlasts the heartbeat's
// timeout. Such a try goes on for as long as its run does. Its lease keeps the next try from starting.
type tether struct {
	client  client.Client
	info    activity.Info
	silence time.Duration
	cancel  context.CancelFunc
	stop    func()
	nudges  chan struct{}

	trouble   atomic.Pointer[string]
	forgotten bool
}

// tie returns a context that ends when the try is no longer wanted.
func tie(ctx context.Context) (context.Context, *tether) {
	t := &tether{client: activity.GetClient(ctx), info: activity.GetInfo(ctx), nudges: make(chan struct{}, 1)}
	interval := t.info.HeartbeatTimeout / (beatsPerSilence + 1)
	t.silence = interval * beatsPerSilence
	t.trouble.Store(new(""))

	// The heartbeats go on while a try that was told to stop saves its checkpoint.
	beating, endBeats := context.WithCancel(context.WithoutCancel(ctx))
	ctx, t.cancel = context.WithCancel(ctx)
	stopTicker := every(interval, t.nudges, func() { t.beat(beating) })
	t.stop = func() {
		endBeats()
		stopTicker()
	}
	return ctx, t
}

// tell puts what holds the try up into its heartbeats, where it can be read when the store cannot.
func (t *tether) tell(trouble string) {
	t.trouble.Store(&trouble)
	nudge(t.nudges)
}

// beat passes over any error that is no answer from Temporal, as the next beat may get one.
func (t *tether) beat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, t.silence)
	defer cancel()
	if !t.forgotten {
		err := t.client.RecordActivityHeartbeat(ctx, t.info.TaskToken, *t.trouble.Load())
		if temporal.IsCanceledError(err) {
			t.cancel()
		}
		t.forgotten = isNotFound(err)
	}
	if t.forgotten && t.runHasEnded(ctx) {
		t.cancel()
	}
}

func (t *tether) runHasEnded(ctx context.Context) bool {
	found, err := t.client.DescribeWorkflowExecution(ctx, t.info.WorkflowExecution.ID, "")
	if err != nil {
		return isNotFound(err)
	}
	if found.GetWorkflowExtendedInfo().GetCancelRequested() { // it may wait long for its other stages
		return true
	}
	status := found.GetWorkflowExecutionInfo().GetStatus()
	return status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && status != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// untie ends the heartbeats. A try that Temporal has forgotten signals its outcome, so that a failure is counted
// and the run need not wait for its next look at the stage.
func (t *tether) untie(ctx context.Context, key, submission string, outcome Outcome) {
	defer t.cancel()
	t.stop()
	failed := outcome.Kind == Retryable || outcome.Kind == BadInput || outcome.Kind == Permanent
	if failed {
		t.beat(ctx) // it may have been forgotten since the last one
	}
	if t.forgotten && (failed || outcome.Kind == Succeeded) {
		// Without the signal, the next try finds the artifact or meets the same failure.
		_ = t.client.SignalWorkflow(ctx, t.info.WorkflowExecution.ID, "", LateOutcomeName, LateOutcome{outcome, key, submission})
	}
}
