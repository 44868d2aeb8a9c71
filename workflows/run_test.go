package workflows

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestALongHistoryDrainsAndThenContinuesAsNew(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	var rooms []int
	var recorded []string
	env.RegisterActivityWithOptions(func(_ context.Context, r activities.AdvanceRequest) (reply activities.AdvanceReply, _ error) {
		if rooms = append(rooms, r.Room); len(rooms) == 1 {
			reply.Tasks = []activities.Task{{Key: "a", Queue: "cpu", Retries: 1}}
		}
		for _, f := range r.Failed {
			recorded = append(recorded, f.Key)
		}
		return reply, nil
	}, activity.RegisterOptions{Name: activities.AdvanceName})
	env.RegisterActivityWithOptions(func(context.Context, activities.StageRequest) error {
		return temporal.NewApplicationError("diverged", "")
	}, activity.RegisterOptions{Name: activities.RunStageName})
	env.RegisterDelayedCallback(func() { env.SetCurrentHistoryLength(historyLength + 1) }, time.Millisecond) // between the stage's tries

	first := Request{Epoch: activities.Epoch{Run: "run", Plan: "plan"}, Window: 4, Silence: time.Minute}
	env.ExecuteWorkflow(Run, first)
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !ok {
		t.Fatalf("it ended with %v", env.GetWorkflowError())
	}
	var next Request
	OK(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	first.Failures = 1
	Equal(t, "the next request", next, first)
	Equal(t, "the room that it offered", rooms, []int{4, 0})
	Equal(t, "the failures that it recorded", recorded, []string{"a"})
}
