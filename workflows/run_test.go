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
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// world stands in for the store and the workers. Its stages depend on nothing, and each may be tried twice.
type world struct {
	*testsuite.TestWorkflowEnvironment
	left   []string
	failed []string
	ending string
	// attempt gives the kind of each attempt's outcome, and advance an error of the store, if any.
	attempt func(key string) stage.Kind
	advance func() error
}

func newWorld(keys ...string) *world {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	w := &world{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), left: keys}
	w.advance = func() error { return nil }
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

func (w *world) runAdvance(_ context.Context, r activities.AdvanceRequest) (activities.AdvanceReply, error) {
	var reply activities.AdvanceReply
	if err := w.advance(); err != nil {
		return reply, err
	}
	for _, f := range r.Failed {
		w.failed = append(w.failed, f.Key)
		w.end(f.Key)
	}
	for _, key := range w.left {
		if len(reply.Tickets) < r.Room && !slices.Contains(r.Running, key) {
			reply.Tickets = append(reply.Tickets, plan.Ticket{Key: key, Queue: "cpu", Retries: 1})
		}
	}
	if len(w.left) == 0 {
		reply.Ending = records.Done
	}
	return reply, nil
}

func (w *world) runStage(_ context.Context, ticket plan.Ticket) error {
	if ticket.Submission != first.Submission {
		return temporal.NewApplicationError("the ticket does not name its run", string(stage.Permanent))
	}
	kind := w.attempt(ticket.Key)
	if kind != stage.Succeeded {
		return temporal.NewApplicationError("as the test says", string(kind))
	}
	w.end(ticket.Key)
	return nil
}

var first = Request{
	Epoch:   activities.Epoch{Submission: plan.Submission{Run: "run", Plan: "plan", SubmissionID: "this"}},
	Window:  1,
	Silence: time.Minute,
}

var errStoreIsDown = temporal.NewNonRetryableApplicationError("down", string(stage.HandedBack), nil)

// continued returns the request of the workflow that is to follow.
func (w *world) continued(t *testing.T) (next Request) {
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](w.GetWorkflowError())
	if !ok {
		t.Fatalf("it ended with %v", w.GetWorkflowError())
	}
	OK(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}

func TestALongHistoryContinuesAsNewBesideAStageThatWaitsAndKeepsItsAttempts(t *testing.T) {
	w := newWorld("a")
	attempts := 0
	w.attempt = func(string) stage.Kind {
		attempts++
		if attempts == 1 {
			return stage.Retryable
		}
		return stage.Busy
	}
	w.RegisterDelayedCallback(func() { w.SetCurrentHistoryLength(mostEvents + 1) }, time.Minute)
	w.ExecuteWorkflow(Run, first)
	next := w.continued(t)

	w = newWorld("a")
	attempts = 0
	w.attempt = func(string) stage.Kind {
		attempts++
		return stage.Retryable
	}
	w.ExecuteWorkflow(Run, next)
	Equal(t, "attempts in the next workflow", attempts, 1)
	Equal(t, "its failures", w.failed, []string{"a"})
}

func TestTheFailureOfAForgottenAttemptCounts(t *testing.T) {
	w := newWorld("a")
	w.attempt = func(string) stage.Kind { return stage.Busy }
	signal := func(after time.Duration, kind stage.Kind, submission string) {
		late := activities.LateOutcome{Outcome: stage.Outcome{Kind: kind}, Key: "a", Submission: submission}
		w.RegisterDelayedCallback(func() {
			Equal(t, "failures so far", w.failed, nil)
			w.SignalWorkflow(activities.LateOutcomeName, late)
		}, after)
	}
	signal(1*time.Minute, stage.Permanent, "an earlier one")
	signal(2*time.Minute, stage.Retryable, "this")
	signal(3*time.Minute, stage.Retryable, "this")
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.failed, []string{"a"})
}

func TestAFailureThatEndsAHistoryIsHandedOn(t *testing.T) {
	w := newWorld("a")
	w.attempt = func(string) stage.Kind { return stage.Permanent }
	w.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) {
		w.SetCurrentHistoryLength(mostEvents + 1)
	})
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.continued(t).Failures, 1)
}

func TestTheLastFailureOfAForgottenAttemptStopsTheOneThatWaited(t *testing.T) {
	w := newWorld("a")
	w.SetTestTimeout(5 * time.Second)
	w.attempt = func(string) stage.Kind {
		late := activities.LateOutcome{Outcome: stage.Outcome{Kind: stage.Permanent}, Key: "a", Submission: "this"}
		w.SignalWorkflow(activities.LateOutcomeName, late)
		<-t.Context().Done()
		return stage.Interrupted
	}
	w.ExecuteWorkflow(Run, first)
	Equal(t, "failures", w.failed, []string{"a"})
}

func TestWhatIsNoFaultOfAStageUsesUpNoAttempts(t *testing.T) {
	for _, kind := range []stage.Kind{stage.Interrupted, stage.HandedBack} {
		w := newWorld("a")
		attempts := 0
		w.attempt = func(string) stage.Kind {
			attempts++
			if attempts <= 600 {
				return kind
			}
			return stage.Succeeded
		}
		w.ExecuteWorkflow(Run, first)
		Equal(t, "the ending after "+string(kind), w.ending, records.Done)
		Equal(t, "failures", w.failed, nil)
	}
}

func TestAStageThatAnotherRunComputesLeavesItsRoomToOthers(t *testing.T) {
	w := newWorld("theirs", "ours")
	waits := 0
	w.attempt = func(key string) stage.Kind {
		isOursHeldUp := key == "theirs" && slices.Contains(w.left, "ours")
		if isOursHeldUp && waits < 100 {
			waits++
			return stage.Shared
		}
		return stage.Succeeded
	}
	w.ExecuteWorkflow(Run, first)
	Equal(t, "ending", w.ending, records.Done)
	Equal(t, "waits", waits, 1)
}

func TestNoPassingFaultOfTheSchedulerEndsARunOrLosesAFailure(t *testing.T) {
	for name, fault := range map[string]error{
		"its worker stops":  temporal.NewCanceledError(),
		"the store is down": errStoreIsDown,
	} {
		w := newWorld("a", "b")
		calls := 0
		w.attempt = func(key string) stage.Kind {
			return map[string]stage.Kind{"a": stage.Permanent, "b": stage.Succeeded}[key]
		}
		w.advance = func() error {
			calls++
			if calls > 1 && calls < 300 {
				return fault
			}
			return nil
		}
		w.ExecuteWorkflow(Run, first)
		OK(t, w.GetWorkflowError())
		Equal(t, "the ending when "+name, w.ending, records.Done)
		Equal(t, "failures", w.failed, []string{"a"})
	}
}

func TestWaitingForTheStoreFillsNoHistory(t *testing.T) {
	w := newWorld("a")
	w.advance = func() error { return errStoreIsDown }
	w.RegisterDelayedCallback(func() { w.SetCurrentHistoryLength(mostEvents + 1) }, time.Minute)
	w.ExecuteWorkflow(Run, first)
	Equal(t, "the next request", w.continued(t), first)
}

func TestARunThatCannotGoOnIsRecordedAsFailed(t *testing.T) {
	w := newWorld("a")
	w.advance = func() error {
		return temporal.NewNonRetryableApplicationError("its plan is damaged", string(stage.Permanent), nil)
	}
	w.ExecuteWorkflow(Run, first)
	Refused(t, w.GetWorkflowError(), "its plan is damaged")
	Equal(t, "ending", w.ending, records.Failed)
}
