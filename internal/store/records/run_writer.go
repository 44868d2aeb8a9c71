package records

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// RunWriter has every method that changes a run's state. It is for the engine alone.
type RunWriter struct {
	objects *objects.Store
	runs    *Runs
}

// Save writes a run's record.
func (w *RunWriter) Save(ctx context.Context, run Run) error {
	run.Format = objects.FormatVersion
	return w.objects.WriteRecord(ctx, runKey(run.ID), run.withPaths(escapePath))
}

// End records how a run ended. It succeeds for a run whose record is lost, which has still ended.
func (w *RunWriter) End(ctx context.Context, id, state string) error {
	run, err := w.runs.Load(ctx, id)
	if objects.IsLost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	run.State = state
	run.Ended = time.Now().UTC()
	if err := w.Save(ctx, run); err != nil {
		return err
	}
	return w.objects.Delete(ctx, pulseKey(id))
}

// Restart forgets a run's progress and failures, so that the failed stages get new attempts.
func (w *RunWriter) Restart(ctx context.Context, id string) error {
	if err := w.objects.Clear(ctx, progressFolder(id)); err != nil {
		return err
	}
	return w.objects.Clear(ctx, failureFolder(id))
}
