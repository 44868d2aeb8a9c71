package execstep

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// worker stands in for the host of one stage, over all its attempts.
type worker struct {
	step.Host
	// onSave, if set, is called before each save, and may refuse it.
	onSave func() error

	mu         sync.Mutex
	checkpoint []byte
	saves      int
}

func (*worker) Share() float64 { return 0.25 }

func (w *worker) LoadCheckpoint(context.Context) ([]byte, error) { return w.checkpoint, nil }

func (w *worker) SaveCheckpoint(ctx context.Context, _ int, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.onSave != nil {
		if err := w.onSave(); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkpoint = data
	w.saves++
	return nil
}

// attempt is one go at a stage, and what it left.
type attempt struct {
	*step.Job
	log, warnings bytes.Buffer
	err           error
}

// prepare returns an attempt whose job a test may change before it runs.
func (w *worker) prepare(t *testing.T) *attempt {
	a := &attempt{}
	a.Job = &step.Job{
		Host:   w,
		Out:    t.TempDir(),
		Work:   t.TempDir(),
		Cores:  3,
		Output: &a.log,
		Log:    slog.New(slog.NewTextHandler(&a.warnings, nil)),
	}
	return a
}

func (a *attempt) run(ctx context.Context, t *testing.T, params map[string]any) {
	a.err = Step.Run(ctx, a.Job, Must(json.Marshal(params))(t))
}

func (w *worker) attempt(t *testing.T, params map[string]any) *attempt {
	a := w.prepare(t)
	a.run(t.Context(), t, params)
	return a
}

// shell returns the parameters that run a script, which ends at its first failure.
func shell(script string) map[string]any {
	return map[string]any{"command": []string{"sh", "-ec", script}}
}

// inCheckpoint is shell for a script that works in the checkpoint folder.
func inCheckpoint(script string) map[string]any { return shell("cd $LDFPG_CHECKPOINT\n" + script) }
