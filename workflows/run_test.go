package workflows

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// world stands in for the store and the workers. Its stages depend on nothing, and each may be tried twice.
type world struct {
	*testsuite.TestWorkflowEnvironment
	left   []string
	failed []string
	ending string
	// stage gives the kind of each try's outcome, and advance an error of the store, if any.
	stage   func(key string) string
	advance func() error
}

func newWorld(keys ...string) *world {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	w := &world{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), left: keys, advance: func() error { return nil }}
	w.SetTestTimeout(time.Minute)
	w.RegisterActivityWithOptions(w.runAdvance, activity.RegisterOptions{Name: activities.AdvanceName})
	w.RegisterActivityWithOptions(w.runStage, activity.RegisterOptions{Name: activities.RunStageName})
	w.RegisterActivityWithOptions(func(_ context.Context, _, ending string) error {
		w.ending = ending
		return nil
	}, activity.RegisterOptions{Name: activities.EndName})
	return w
}

func (w *world) end(key string) {
	w.left = slices.DeleteFunc(w.left, func(other string) bool { return other == key })
}

func (w *world) runAdvance(_ context.Context, r activities.AdvanceRequest) (reply activities.AdvanceReply, _ error) {
	if err := w.advance(); err != nil {
		return reply, err
	}
	for _, f := range r.Failed {
		w.failed = append(w.failed, f.Key)
		w.end(f.Key)
	}
	for _, key := range w.left {
		if len(reply.Tasks) < r.Room && !slices.Contains(r.Running, key) {
			reply.Tasks = append(reply.Tasks, activities.Task{Key: key, Ticket: plan.Ticket{Label: key}, Queue: "cpu", Retries: 1})
		}
	}
	if len(w.left) == 0 {
		reply.Ending = store.Done
	}
	return reply, nil
}

func (w *world) runStage(_ context.Context, r activities.StageRequest) error {
	kind := w.stage(r.Ticket.Label)
	if kind != activities.Succeeded {
		return temporal.NewApplicationError("as the test says", kind)
	}
	w.end(r.Ticket.Label)
	return nil
}

var first = Request{Epoch: activities.Epoch{Run: "run", Plan: "plan", Submission: "this"}, Window: 1, Silence: time.Minute}

// continued returns the request of the workflow that is to follow.
func (w *world) continued(t *testing.T) (next Request) {
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](w.GetWorkflowError())
	if !ok {
		t.Fatalf("it ended with %v", w.GetWorkflowError())
	}
	OK(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}

func TestALongHistoryContinuesAsNewBesideAStageThatWaitsAndKeepsItsTries(t *testing.T) {
	w, tries := newWorld("a"), 0
	w.stage = func(string) string {
		if tries++; tries == 1 {
			return activities.Retryable
		}
		return activities.Busy
	}
	w.RegisterDelayedCallback(func() { w.SetCurrentHistoryLength(historyLength + 1) }, time.Minute)
	w.ExecuteWorkflow(Run, first)
	next := w.continued(t)

	w, tries = newWorld("a"), 0
	w.stage = func(string) string {
		tries++
		return activities.Retryable
	}
	w.ExecuteWorkflow(Run, next)
	Equal(t, "tries and failures in the next workflow", []any{tries, w.failed}, []any{1, []string{"a"}})
}

func TestTheFailureOfAForgottenTryCounts(t *testing.T) {
	w := newWorld("a")
	w.stage = func(string) string { return activities.Busy }
	signal := func(after time.Duration, kind, submission string) {
		late := activities.LateOutcome{Outcome: activities.Outcome{Kind: kind}, Key: "a", Submission: submission}
		w.RegisterDelayedCallback(func() {
			Equal(t, "failures so far", w.failed, nil)
			w.SignalWorkflow(activities.LateOutcomeName, late)
		}, after)
	}
	signal(1*time.Minute, activities.Permanent, "an earlier one")
	signal(2*time.Minute, activities.Retryable, "this")
	signal(3*time.Minute, activities.Retryable, "this")
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.failed, []string{"a"})
}

func TestAFailureThatEndsAHistoryIsHandedOn(t *testing.T) {
	w := newWorld("a")
	w.stage = func(string) string { return activities.Permanent }
	w.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) {
		w.SetCurrentHistoryLength(historyLength + 1)
	})
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.continued(t).Failures, 1)
}

func TestTheLastFailureOfAForgottenTryStopsTheOneThatWaited(t *testing.T) {
	w := newWorld("a")
	w.SetTestTimeout(5 * time.Second)
	w.stage = func(string) string {
		late := activities.LateOutcome{Outcome: activities.Outcome{Kind: activities.Permanent}, Key: "a", Submission: "this"}
		w.SignalWorkflow(activities.LateOutcomeName, late)
		<-t.Context().Done()
		return activities.Interrupted
	}
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.failed, []string{"a"})
}

func TestWhatIsNoFaultOfAStageUsesUpNoTries(t *testing.T) {
	for _, kind := range []string{activities.Interrupted, activities.HandedBack} {
		w, tries := newWorld("a"), 0
		w.stage = func(string) string {
			if tries++; tries <= 600 {
				return kind
			}
			return activities.Succeeded
		}
		w.ExecuteWorkflow(Run, first)
		Equal(t, kind, []any{w.ending, w.failed}, []any{store.Done, []string(nil)})
	}
}

func TestAStageThatAnotherRunComputesLeavesItsRoomToOthers(t *testing.T) {
	w, waits := newWorld("theirs", "ours"), 0
	w.stage = func(key string) string {
		if key == "theirs" && slices.Contains(w.left, "ours") && waits < 100 {
			waits++
			return activities.Shared
		}
		return activities.Succeeded
	}
	w.ExecuteWorkflow(Run, first)
	Equal(t, "ending and waits", []any{w.ending, waits}, []any{store.Done, 1})
}

func TestNoPassingFaultOfTheSchedulerEndsARunOrLosesAFailure(t *testing.T) {
	for name, fault := range map[string]error{
		"its worker stops":  temporal.NewCanceledError(),
		"the store is down": temporal.NewNonRetryableApplicationError("down", activities.HandedBack, nil),
	} {
		w, calls := newWorld("a", "b"), 0
		w.stage = func(key string) string {
			return map[string]string{"a": activities.Permanent, "b": activities.Succeeded}[key]
		}
		w.advance = func() error {
			if calls++; calls > 1 && calls < 300 {
				return fault
			}
			return nil
		}
		w.ExecuteWorkflow(Run, first)
		Equal(t, name, []any{w.GetWorkflowError(), w.ending, w.failed}, []any{nil, store.Done, []string{"a"}})
	}
}

func TestWaitingForTheStoreFillsNoHistory(t *testing.T) {
	w := newWorld("a")
	w.advance = func() error { return temporal.NewNonRetryableApplicationError("down", activities.HandedBack, nil) }
	w.RegisterDelayedCallback(func() { w.SetCurrentHistoryLength(historyLength + 1) }, time.Minute)
	w.ExecuteWorkflow(Run, first)
	Equal(t, "the next request", w.continued(t), first)
}

func TestARunThatCannotGoOnIsRecordedAsFailed(t *testing.T) {
	w := newWorld("a")
	w.advance = func() error {
		return temporal.NewNonRetryableApplicationError("its plan is damaged", activities.Permanent, nil)
	}
	w.ExecuteWorkflow(Run, first)
	Refused(t, w.GetWorkflowError(), "its plan is damaged")
	Equal(t, "ending", w.ending, store.Failed)
}
