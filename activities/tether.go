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

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/stage"
)

// beatsPerSilence is how many heartbeats a worker sends in the time that it may go unheard.
const beatsPerSilence = 5

// HeartbeatTimeout returns what Temporal must allow, so that no silence shorter than the given one loses a worker.
// It is one interval longer, because a silence can begin just before a heartbeat is due.
func HeartbeatTimeout(silence time.Duration) time.Duration { return silence + silence/beatsPerSilence }

// LateOutcomeName is the signal by which an attempt reports to its run when Temporal no longer waits for it.
const LateOutcomeName = "LateOutcome"

// LateOutcome is that signal's value.
type LateOutcome struct {
	stage.Outcome
	Key        string `json:"key"`
	Submission string `json:"submission"`
}

// tether ties an attempt to its run, and is its stage.Supervisor. It sends the heartbeats itself, because the SDK
// ends an activity as soon as one of its own is slow.
//
// Temporal forgets an attempt when the workflow continues as new, and after an outage that outlasts the
// heartbeat's timeout. Such an attempt goes on for as long as its run does, and its lease keeps the next one
// from starting.
type tether struct {
	client     client.Client
	info       activity.Info
	silence    time.Duration
	endAttempt context.CancelFunc

	beats       *recurring.Job
	endBeats    context.CancelFunc
	trouble     atomic.Pointer[string]
	isForgotten bool
}

// tie starts the heartbeats, and returns a context that ends when the attempt is no longer wanted.
func tie(ctx context.Context) (context.Context, *tether) {
	t := &tether{client: activity.GetClient(ctx), info: activity.GetInfo(ctx)}
	interval := t.info.HeartbeatTimeout / (beatsPerSilence + 1)
	t.silence = interval * beatsPerSilence
	t.trouble.Store(new(""))

	// The heartbeats go on while an attempt that was told to stop saves its checkpoint.
	beating, endBeats := context.WithCancel(context.WithoutCancel(ctx))
	t.endBeats = endBeats
	ctx, t.endAttempt = context.WithCancel(ctx)
	t.beats = recurring.Start(interval, func() { t.beat(beating) })
	return ctx, t
}

// Silence implements stage.Supervisor.
func (t *tether) Silence() time.Duration { return t.silence }

// TellTrouble implements stage.Supervisor. The trouble goes into the heartbeats, where `status` can read it.
func (t *tether) TellTrouble(trouble string) {
	t.trouble.Store(&trouble)
	t.beats.Nudge()
}

// beat sends one heartbeat. If Temporal does not answer, the next one may get through.
func (t *tether) beat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, t.silence)
	defer cancel()
	if !t.isForgotten {
		err := t.client.RecordActivityHeartbeat(ctx, t.info.TaskToken, *t.trouble.Load())
		if temporal.IsCanceledError(err) {
			t.endAttempt()
		}
		t.isForgotten = isNotFound(err)
	}
	if t.isForgotten && t.runIsOver(ctx) {
		t.endAttempt()
	}
}

// runIsOver reports whether the run has ended, or has been cancelled and only waits for its other stages.
func (t *tether) runIsOver(ctx context.Context) bool {
	found, err := t.client.DescribeWorkflowExecution(ctx, t.info.WorkflowExecution.ID, "")
	if err != nil {
		return isNotFound(err)
	}
	if found.GetWorkflowExtendedInfo().GetCancelRequested() {
		return true
	}
	switch found.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return false
	}
	return true
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// untie ends the heartbeats. An attempt that Temporal has forgotten signals its outcome, so that a failure is
// counted, and the run need not wait until it next asks about the stage.
func (t *tether) untie(ctx context.Context, ticket plan.Ticket, outcome stage.Outcome) {
	defer t.endAttempt()
	t.endBeats()
	t.beats.Stop()
	if outcome.Kind.IsFailure() {
		t.beat(ctx) // the attempt may have been forgotten since the last heartbeat
	}
	isNews := outcome.Kind.IsFailure() || outcome.Kind == stage.Succeeded
	if t.isForgotten && isNews {
		late := LateOutcome{Outcome: outcome, Key: ticket.Key, Submission: ticket.SubmissionID}
		// If the signal is lost, the next attempt finds the artifact or meets the same failure.
		_ = t.client.SignalWorkflow(ctx, t.info.WorkflowExecution.ID, "", LateOutcomeName, late)
	}
}
