package engine

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// recorder makes every change to the state of a run. The linter keeps all other files from making one.
// A workflow reaches it as its activities.Recorder.
type recorder struct{ store *store.Store }

func (e *Engine) recorder() recorder { return recorder{store: e.store} }

// These say which templates go to workers that cannot read the user's files.
func everyTemplate(*plan.Template) bool { return true }
func noTemplate(*plan.Template) bool    { return false }

// recordStart stores what workers and people need of a run, and the user's files of the templates that are sent
// away. It clears the run's earlier failures, so that those stages get new attempts.
func (r recorder) recordStart(
	ctx context.Context, run records.Run, p *plan.Plan, sent func(*plan.Template) bool,
) error {
	if err := r.store.RunWriter.Restart(ctx, run.ID); err != nil {
		return err
	}
	run.State = records.Running
	run.Submitted = time.Now().UTC()
	run.Ended = time.Time{}
	if err := r.saveBesideGC(ctx, run, p); err != nil {
		return err
	}
	// From here on gc keeps what the run needs, so a file that is in the store already need not be sent again.
	for _, file := range p.UserFiles(sent) {
		if err := r.store.Inputs.Send(ctx, file); err != nil {
			r.recordStop(ctx, run.ID, records.Interrupted)
			return err
		}
	}
	return nil
}

// saveBesideGC stores a run's plan and record, and makes sure that they are still there afterwards. A gc that is
// at work may have judged an earlier copy of them too old to keep, and then deletes the new one in its place.
func (r recorder) saveBesideGC(ctx context.Context, run records.Run, p *plan.Plan) error {
	for {
		if err := r.store.Plans.Save(ctx, run.Plan, p); err != nil {
			return err
		}
		if err := r.store.RunWriter.Save(ctx, run); err != nil {
			return err
		}
		if err := r.store.Holds.AwaitGC(ctx); err != nil {
			return err
		}
		err := r.readBack(ctx, run)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

func (r recorder) readBack(ctx context.Context, run records.Run) error {
	if _, err := r.store.Runs.Load(ctx, run.ID); err != nil {
		return err
	}
	_, err := plan.Load(ctx, r.store, run.Plan)
	return err
}

// RecordFailure implements activities.Recorder.
func (r recorder) RecordFailure(ctx context.Context, run string, failure records.Failure) error {
	return r.store.Failures.Save(ctx, run, failure)
}

// RecordEnd implements activities.Recorder.
func (r recorder) RecordEnd(ctx context.Context, run, state string) error {
	return r.store.RunWriter.End(ctx, run, state)
}

// recordStop is RecordEnd for a command that is about to exit, and cannot wait for the store. If the write fails,
// the run still shows as interrupted, since no one drives it.
func (r recorder) recordStop(ctx context.Context, run, state string) {
	ctx, cancel := bucket.Parting(ctx, time.Second)
	defer cancel()
	_ = r.RecordEnd(ctx, run, state)
}

// keepPulse shows other machines that a local run's owner lives, until ctx ends.
func (r recorder) keepPulse(ctx context.Context, run string) {
	ctx = bucket.Impatient(ctx)
	for {
		_ = r.store.Pulses.Save(ctx, run) // if the store is down, the stages tell people
		if recurring.Sleep(ctx, records.StaleAfter/3) != nil {
			return
		}
	}
}

// recordCached lists a run that needed no server. It becomes the latest, so that its name stands for it.
func (r recorder) recordCached(ctx context.Context, run records.Run, p *plan.Plan, ending string) error {
	runs, err := r.store.Runs.List(ctx)
	if err != nil {
		return err
	}
	if len(runs) > 0 && isSameEnd(runs[0], run, ending) {
		// The record is right, but gc goes by the time when it was last written.
		return r.store.RunWriter.Save(ctx, runs[0])
	}
	if err := r.recordStart(ctx, run, p, noTemplate); err != nil {
		return err
	}
	return r.RecordEnd(ctx, run.ID, ending)
}

func isSameEnd(recorded, run records.Run, ending string) bool {
	return recorded.ID == run.ID && recorded.State == ending && recorded.Out == run.Out
}
