package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// TroubleMemo is the workflow's memo that says why it cannot use the store. It is empty while it can.
const TroubleMemo = "trouble"

const (
	forever = 10 * 365 * 24 * time.Hour
	// longestPause is the most time between two questions about something that is waited for. The reason for the
	// wait is stored each time, and must not go stale in between.
	longestPause = records.StaleAfter / 2
)

// growingPause is written out, and not taken from a library, because a workflow's timers must replay.
func growingPause(waits int, longest time.Duration) time.Duration {
	return min(time.Duration(waits)*250*time.Millisecond, longest)
}

// inOwnWorker runs a short activity in the workflow's own worker, where it needs no slot.
func inOwnWorker(ctx workflow.Context, name string, args ...any) workflow.Future {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout:    20 * time.Minute,
		ScheduleToCloseTimeout: forever,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: time.Second,
			MaximumInterval: time.Minute,
			MaximumAttempts: 1000,
		},
	})
	return workflow.ExecuteLocalActivity(ctx, name, args...)
}

// insist repeats a call of inOwnWorker through an outage of the store, and through restarts of workers, which
// cancel it.
func (e *execution) insist(ctx workflow.Context, call func() error) error {
	for waits := 1; ; waits++ {
		err := call()
		if err == nil {
			return e.tellTrouble(ctx, "")
		}
		outcome := outcomeOf(err)
		if outcome.Kind == stage.Permanent || ctx.Err() != nil {
			return err
		}
		if outcome.Kind == stage.HandedBack && e.trouble == "" {
			if err := e.tellTrouble(ctx, outcome.Message); err != nil {
				return err
			}
		}
		if err := workflow.Sleep(ctx, growingPause(waits, longestPause)); err != nil {
			return err
		}
		if isLong(ctx) {
			return errContinue
		}
	}
}

func (e *execution) tellTrouble(ctx workflow.Context, trouble string) error {
	if trouble == e.trouble {
		return nil
	}
	e.trouble = trouble
	return workflow.UpsertMemo(ctx, map[string]any{TroubleMemo: trouble})
}
