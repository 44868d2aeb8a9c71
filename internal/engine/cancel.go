package engine

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Cancel stops a run, and returns its record. An interrupted run is marked as cancelled too, so that gc no longer
// keeps its data for ever. A run that has ended stays as it is.
func (e *Engine) Cancel(ctx context.Context, reference string) (records.Run, error) {
	recorded, err := e.find(ctx, reference)
	if err != nil {
		return records.Run{}, err
	}
	run := e.assess(ctx, recorded)
	if run.State != records.Running && run.State != records.Interrupted {
		return run.Run, nil
	}
	// A local run that shows as interrupted may have a new owner that has not yet recorded its start.
	if run.State == records.Running || run.Cluster == "" {
		if err := e.driverOf(recorded).stop(ctx, run); err != nil {
			return records.Run{}, err
		}
	}
	run.State = records.Cancelled
	return run.Run, e.recorder().RecordEnd(ctx, run.ID, run.State)
}
