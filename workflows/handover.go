package workflows

import (
	"errors"
	"fmt"
	"maps"

	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/stage"
)

// A workflow continues as a new one when its history has so many events or bytes. Temporal's limits are
// 51,200 and 50 MiB.
const (
	mostEvents = 10_000
	mostBytes  = 20 << 20
)

// errContinue ends a workflow that is to continue as new.
var errContinue = errors.New("the history is long")

func historyLength(ctx workflow.Context) int { return workflow.GetInfo(ctx).GetCurrentHistoryLength() }

func isLong(ctx workflow.Context) bool {
	return historyLength(ctx) > mostEvents || workflow.GetInfo(ctx).GetCurrentHistorySize() > mostBytes
}

// mustContinue reports whether to continue as new now. The stages under way are not waited for: their attempts
// go on, and the next workflow finds them by their leases.
func (e *execution) mustContinue(ctx workflow.Context) bool {
	if !isLong(ctx) {
		return false
	}
	// The first release waited for its stages here. A history that it wrote has no version marker, so it replays
	// as it was written, and continues as new at its first new event.
	e.continueChecks++
	change := fmt.Sprint("continue-", e.continueChecks)
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}

// continueAsNew hands the run's state to the next workflow. It leaves out successes, which the store tells of.
func (e *execution) continueAsNew(ctx workflow.Context) error {
	letOthersRun(ctx)
	signals := workflow.GetSignalChannel(ctx, activities.LateOutcomeName)
	for {
		var late activities.LateOutcome
		if !signals.ReceiveAsync(&late) {
			break
		}
		e.noteLate(late)
	}
	maps.DeleteFunc(e.Late, func(_ string, outcome stage.Outcome) bool { return outcome.Kind == stage.Succeeded })
	return workflow.NewContinueAsNewError(ctx, RunName, e.Request)
}

// letOthersRun gives the workflow's other goroutines their turn. The main one runs first, before they have seen
// the outcomes that came with the same task.
func letOthersRun(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	hadTurn := false
	workflow.Go(ctx, func(workflow.Context) { hadTurn = true })
	_ = workflow.Await(ctx, func() bool { return hadTurn }) // only a context that ends gives an error
}

// takeOver starts from a request, which may be what the workflow before has left. It listens for the outcomes of
// attempts that Temporal has forgotten.
func takeOver(ctx workflow.Context, request Request) *execution {
	e := &execution{Request: request, shared: map[string]bool{}}
	if e.FailedAttempts == nil {
		e.FailedAttempts = map[string]int{}
	}
	if e.Late == nil {
		e.Late = map[string]stage.Outcome{}
	}
	if _, isInherited := workflow.GetInfo(ctx).Memo.GetFields()[TroubleMemo]; isInherited {
		e.trouble = "unknown" // any text will do, so that the memo is cleared once the store answers
	}
	signals := workflow.GetSignalChannel(ctx, activities.LateOutcomeName)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var late activities.LateOutcome
			signals.Receive(ctx, &late)
			e.noteLate(late)
		}
	})
	return e
}

// noteLate passes over a failure of an earlier submission, since submitting again gives every stage new attempts.
func (e *execution) noteLate(late activities.LateOutcome) {
	if late.Submission == e.SubmissionID || late.Kind == stage.Succeeded {
		e.Late[late.Key] = late.Outcome
	}
}
