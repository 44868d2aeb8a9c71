package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// execution takes a plan to its results.
type execution struct {
	*app
	*runOptions
	store   *store.Store
	cluster *workers.Cluster // nil for a local run
	plan    *plan.Plan
	record  store.Run
	cached  map[string]bool // the stages that were there before
	waits   storeWaits
}

func (e *execution) execute(ctx context.Context) error {
	if err := e.claim(); err != nil {
		return err
	}
	e.rememberFolder(ctx)
	if err := e.checkOut(ctx); err != nil {
		return err
	}
	result, err := e.attempt(ctx)
	if damaged, ok := errors.AsType[damagedError](err); ok { // met in copying the results out
		e.warn(damaged.Error() + "; computing it again")
		if err := e.store.Forget(ctx, damaged.address); err != nil {
			return err
		}
		result, err = e.attempt(ctx)
	}
	if result == nil {
		return err
	}
	return errors.Join(err, e.print(result, result.text))
}

func (e *execution) attempt(ctx context.Context) (*runResult, error) {
	// A stored plan keeps gc off what it uses. A store that can only be read still gives its results.
	unwritable := e.store.SavePlan(ctx, e.record.Plan, e.plan)
	if err := e.store.AwaitGC(ctx); err != nil {
		return nil, err
	}
	results, err := e.plan.In(e.store).Results(ctx, nil)
	if err != nil {
		return nil, err
	}
	e.cached = map[string]bool{}
	for _, stage := range results.Stages() {
		if stage.State == store.Done {
			e.cached[stage.Key] = true
		}
	}
	if results.Complete {
		fmt.Fprintf(e.stderr, "All %d stages are in the store; nothing to compute.\n", len(e.cached))
		if unwritable == nil {
			unwritable = e.recordFinished(ctx, results.Ending())
		}
		if unwritable != nil {
			e.warn("the run was not recorded: " + unwritable.Error())
		}
	} else {
		if err := e.store.Probe(ctx); err != nil {
			return nil, err
		}
		// The store has worked, so from here on a fault of it is one to wait out.
		ctx = store.Enduring(ctx, &e.waits)
		if e.detach {
			return nil, e.startDetached(ctx)
		}
		if err := e.compute(ctx, results); err != nil {
			return nil, err
		}
		after, err := e.plan.In(e.store).Status(ctx, e.record.ID, false)
		if err != nil {
			return nil, err
		}
		results = after.Results
	}
	failure := e.failureError(results)
	if step.IsBadInput(failure) && !e.plan.Swept {
		return nil, failure
	}
	result := newRunResult(e.record, e.plan, results, e.cached)
	result.State = results.Ending()
	result.Files, err = e.export(ctx, result)
	return result, errors.Join(failure, err)
}

// recordFinished lists a run that needed no server. It becomes the latest, as its name then stands for it.
func (e *execution) recordFinished(ctx context.Context, ending string) error {
	runs, err := e.store.Runs(ctx)
	if err != nil {
		return err
	}
	if len(runs) > 0 && runs[0].ID == e.record.ID && runs[0].State == ending && runs[0].Out == e.record.Out {
		return e.store.SaveRun(ctx, runs[0]) // gc goes by the time of the record
	}
	if err := workers.Record(ctx, e.store, e.record, e.plan, func(*plan.Template) bool { return false }); err != nil {
		return err
	}
	return e.store.EndRun(ctx, e.record.ID, ending)
}

// storeWaits tells the user when the command itself waits for the store.
type storeWaits struct {
	out     io.Writer
	waiting atomic.Int32
}

// Waiting implements store.Watcher.
func (w *storeWaits) Waiting(cause error) {
	if w.waiting.Add(1) == 1 {
		fmt.Fprintln(w.out, printable("waiting: "+cause.Error()))
	}
}

// Ended implements store.Watcher.
func (w *storeWaits) Ended(bool) { w.waiting.Add(-1) }

func (e *execution) compute(ctx context.Context, before *plan.Results) error {
	display := newProgress(e.stderr, e.plan.Swept)
	defer display.close()
	if e.plan.Swept {
		display.line(fmt.Sprintf("%s: %d trials; %d stages are cached", e.record.ID, len(before.Trials)+before.Later, len(e.cached)))
	}
	for _, stage := range before.Stages() {
		if e.cached[stage.Key] && !e.plan.Swept {
			display.say(stage.Label, "cached")
		}
	}
	if e.cluster != nil {
		if err := e.cluster.Submit(ctx, e.store, e.record, e.plan, e.silence); err != nil {
			return err
		}
		display.line(fmt.Sprintf("%s is on the cluster, and carries on without this command; 'ldfpg cancel %[1]s' stops it.", e.record.ID))
		return e.follow(ctx, display)
	}
	for _, t := range e.plan.Steps {
		if t.Foreign() {
			display.say(t.Label, "needs 'ldfpg worker --queue %s', with the same LDFPG_HOME and LDFPG_STORE", t.Queue)
		}
	}
	config := activities.Config{Store: e.store, Steps: e.steps, Device: e.device, CheckDevice: deviceCheck(e.device), Observe: display.observe}
	return workers.Local{Run: e.record}.Execute(ctx, e.plan, config, func() { display.line("Another ldfpg owns this run; waiting for it.") })
}

// failureError is bad input only if that is what every trial failed of.
func (e *execution) failureError(results *plan.Results) error {
	failed := results.Count(store.Failed)
	if failed == 0 {
		if results.Trials[0].Objective != nil && results.Best() == nil {
			return errors.New("no trial can win, as all copy their training frames; see their novelty")
		}
		return nil
	}
	first := results.Trials[slices.IndexFunc(results.Trials, func(o *plan.Outcome) bool { return o.State == store.Failed })]
	if !slices.ContainsFunc(results.Trials, func(o *plan.Outcome) bool { return !o.BadInput }) {
		_, cause, _ := strings.Cut(first.Error, " failed: ")
		return step.BadInput("%s", cause)
	}
	if e.plan.Swept {
		share := fmt.Sprintf("%d of %d", failed, len(results.Trials))
		if failed == len(results.Trials) {
			share = fmt.Sprint("all ", failed)
		}
		return fmt.Errorf("%s trials failed; 'ldfpg logs %s' has their output, and the same command tries only those again\n%s: %s",
			share, e.record.ID, plan.Describe(first.Params), first.Error)
	}
	var errs []error
	for _, stage := range results.Stages() {
		if stage.Error != "" {
			errs = append(errs, fmt.Errorf("%s failed: %s", stage.Label, stage.Error))
		}
	}
	return errors.Join(errs...)
}
