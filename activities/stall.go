package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// settle turns what the store answered to Advance or End into the activity's error. That tells the workflow
// whether to give up or to ask again. People are told when a run begins and ceases to wait.
func (a *Activities) settle(ctx context.Context, run string, err error) error {
	if err == nil {
		if wasStalled := a.stalled.Remove(run); wasStalled {
			a.config.Observe(event.Event{Kind: event.Recovered, Run: run, Name: "run"})
		}
		return nil
	}
	outcome := stage.OutcomeOf(ctx, err)
	switch {
	case outcome.Kind == stage.Interrupted:
	case outcome.Kind.IsFinal() || errors.Is(err, bucket.ErrDamaged):
		outcome.Kind = stage.Permanent
	default:
		outcome.Kind = stage.HandedBack
		a.stall(ctx, run, outcome.Message)
	}
	return temporal.NewNonRetryableApplicationError(outcome.Message, string(outcome.Kind), nil)
}

func (a *Activities) stall(ctx context.Context, run, cause string) {
	if !a.config.OwnsRun() && activity.IsActivity(ctx) {
		offerToOthers(ctx)
	}
	if wasStalled, _ := a.stalled.ContainsOrAdd(run, struct{}{}); !wasStalled {
		a.config.Observe(event.Event{Kind: event.Stalled, Run: run, Name: "run", Message: cause})
	}
}

// offerToOthers lets any worker take the workflow's next task. Temporal sends each to the worker that had the last,
// which may be the only one that cannot use the store.
func offerToOthers(ctx context.Context) {
	info := activity.GetInfo(ctx)
	service := activity.GetClient(ctx).WorkflowService()
	request := &workflowservice.ResetStickyTaskQueueRequest{
		Namespace: info.Namespace,
		Execution: &common.WorkflowExecution{WorkflowId: info.WorkflowExecution.ID},
	}
	// The end of this task ties the workflow to this worker again, so the request must come after that.
	time.AfterFunc(time.Second, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_, _ = service.ResetStickyTaskQueue(ctx, request) // if this fails, the next stall asks again
	})
}
