package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func replay(history string, run func(workflow.Context, Request) error) error {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(run, workflow.RegisterOptions{Name: RunName})
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return replayer.ReplayWorkflowHistoryFromJSONFile(quiet, history)
}

// A team upgrades its workers while runs are under way. A change that fails here needs workflow.GetVersion.
func TestSavedHistoriesReplay(t *testing.T) {
	histories := Must(filepath.Glob("testdata/*.json"))(t)
	Equal(t, "there are histories", len(histories) >= 2, true)
	for _, history := range histories {
		OK(t, replay(history, Run))
		changed := func(ctx workflow.Context, r Request) error {
			workflow.NewTimer(ctx, time.Second)
			return Run(ctx, r)
		}
		Equal(t, "a changed workflow is caught", replay(history, changed) != nil, true)
	}
}
