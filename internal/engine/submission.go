package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
)

// Cached stands in a Result for the state "done", if a stage was in the store before the run began.
const Cached = "cached"

// Result is what a submission came to.
type Result struct {
	// Status has only the run's record if the run was detached.
	Status
	IsDetached bool
	// Files are the paths that were written in the user's folder.
	Files []string
}

// submission is one start of a run, by one command.
type submission struct {
	*Engine
	options Options
	// cluster is the address of the team's Temporal, and empty for a local run.
	cluster string

	run  records.Run
	plan *plan.Plan
	// cached has the keys of the stages that the store had at the start.
	cached map[string]bool
}

// newSubmission finds out before any planning whether the team's cluster answers.
func (e *Engine) newSubmission(ctx context.Context, options Options) (*submission, error) {
	s := &submission{Engine: e, options: options}
	cluster, err := e.teamCluster(ctx)
	if err != nil {
		return nil, err
	}
	if cluster != nil {
		s.cluster = cluster.Address
	}
	return s, nil
}

// execute takes the plan to its results, and those to the user's folder.
func (s *submission) execute(ctx context.Context) (*Result, error) {
	if err := s.claim(ctx); err != nil {
		return nil, err
	}
	if err := s.checkFolder(ctx); err != nil {
		return nil, err
	}
	result, err := s.computeAndExport(ctx)
	// Damage within a file shows only when the file is read, which may be as late as the export.
	damaged, isDamaged := errors.AsType[damagedError](err)
	if !isDamaged {
		return result, err
	}
	s.observe.Warn(damaged.Error() + "; computing it again")
	if err := s.store.Artifacts.Forget(ctx, damaged.address); err != nil {
		return nil, err
	}
	return s.computeAndExport(ctx)
}

func (s *submission) computeAndExport(ctx context.Context) (*Result, error) {
	// A stored plan keeps gc off what it uses. A store that can only be read still gives its results.
	recordErr := s.store.Plans.Save(ctx, s.run.Plan, s.plan)
	before, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	if before.Complete {
		s.observe.Note(fmt.Sprintf("All %d stages are in the store; nothing to compute.", len(s.cached)))
		if recordErr == nil {
			recordErr = s.recorder().recordCached(ctx, s.run, s.plan, before.Ending())
		}
		if recordErr != nil {
			s.observe.Warn("the run was not recorded: " + recordErr.Error())
		}
		return s.finish(ctx, before)
	}

	if err := s.store.Probe(ctx); err != nil {
		return nil, err
	}
	// The store has worked, so from here on a fault of it is one to wait out.
	ctx = bucket.Enduring(ctx, &storeWaits{observe: s.observe})
	if s.options.Detach {
		return s.detach(ctx)
	}
	s.announce(before)
	if err := s.driverOf(s.run).drive(ctx, s); err != nil {
		return nil, err
	}
	after, err := schedule.New(s.plan, s.store).Status(ctx, s.run.ID, false)
	if err != nil {
		return nil, err
	}
	return s.finish(ctx, after.Results)
}

// survey finds out what the store has of the plan.
func (s *submission) survey(ctx context.Context) (*schedule.Results, error) {
	if err := s.store.Holds.AwaitGC(ctx); err != nil {
		return nil, err
	}
	results, err := schedule.New(s.plan, s.store).Results(ctx, nil)
	if err != nil {
		return nil, err
	}
	s.cached = map[string]bool{}
	for _, stage := range results.Stages() {
		if stage.State == records.Done {
			s.cached[stage.Key] = true
		}
	}
	return results, nil
}

// announce tells people what need not be computed.
func (s *submission) announce(before *schedule.Results) {
	if s.plan.Swept {
		trials := len(before.Trials) + before.Later
		message := fmt.Sprintf("%s: %d trials; %d stages are cached", s.run.ID, trials, len(s.cached))
		s.observe(event.Event{Kind: event.SweepBegan, Run: s.run.ID, Message: message})
		return
	}
	for _, stage := range before.Stages() {
		if s.cached[stage.Key] {
			s.observe(event.Event{Kind: event.Cached, Run: s.run.ID, Key: stage.Key, Name: stage.Label})
		}
	}
}

func (s *submission) detach(ctx context.Context) (*Result, error) {
	if err := s.driverOf(s.run).detach(ctx, s); err != nil {
		return nil, err
	}
	s.observe.Note(fmt.Sprintf("Started. 'ldfpg status %s' shows how far it is.", s.run.ID))
	s.run.State = records.Running
	return &Result{Status: Status{Run: Run{Run: s.run}, Plan: s.plan}, IsDetached: true}, nil
}

// finish exports a run that has nothing left to compute.
func (s *submission) finish(ctx context.Context, results *schedule.Results) (*Result, error) {
	s.run.State = results.Ending()
	status := Status{Run: Run{Run: s.run}, Plan: s.plan, Status: schedule.Status{Results: results}}
	failure := status.failure()
	if step.IsBadInput(failure) && !s.plan.Swept {
		return nil, failure
	}
	files, err := s.export(ctx, &status)
	for _, trial := range results.Trials {
		for i, stage := range trial.Stages {
			if stage.State == records.Done && s.cached[stage.Key] {
				trial.Stages[i].State = Cached
			}
		}
	}
	return &Result{Status: status, Files: files}, errors.Join(failure, err)
}

// storeWaits is a bucket.Watcher that tells people when the command itself waits for the store.
type storeWaits struct {
	observe event.Observer
	waiting atomic.Int32
}

func (w *storeWaits) Waiting(cause error) {
	if isFirst := w.waiting.Add(1) == 1; isFirst {
		w.observe(event.Event{Kind: event.Stalled, Message: cause.Error()})
	}
}

func (w *storeWaits) Ended(bool) { w.waiting.Add(-1) }
