package engine

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/gc"
)

// Collected is what a gc has deleted, or would delete.
type Collected struct {
	Garbage []gc.Garbage `json:"garbage"`
	Bytes   int64        `json:"bytes"`
	Deleted bool         `json:"deleted"`
	// Unfinished are the old runs that keep their data only because they have not ended.
	Unfinished []string `json:"unfinished_runs,omitempty"`
}

// Collect finds what no one has wanted since a time, and deletes it only if told to.
func (e *Engine) Collect(ctx context.Context, since time.Time, deleting bool) (Collected, error) {
	find := e.store.GC.Find
	if deleting {
		find = e.store.GC.Collect
	}
	garbage, err := find(ctx, schedule.GC(e.store, since))
	if err != nil {
		return Collected{}, err
	}
	collected := Collected{Garbage: garbage, Deleted: deleting}
	for _, item := range garbage {
		collected.Bytes += item.Bytes
	}

	runs, err := e.store.Runs.List(ctx)
	if err != nil {
		return Collected{}, err
	}
	for i, run := range runs {
		later := runs[:i]
		if run.Submitted.Before(since) && run.Unfinished(later) {
			collected.Unfinished = append(collected.Unfinished, run.ID)
		}
	}
	return collected, nil
}
