package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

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
}

func (e *execution) execute(ctx context.Context) error {
	if err := errors.Join(e.claim(), e.checkOut()); err != nil {
		return err
	}
	result, err := e.attempt(ctx)
	if errors.Is(err, store.ErrDamaged) { // met in copying the results out
		e.warn(err.Error() + "; computing it again")
		result, err = e.attempt(ctx)
	}
	if result == nil {
		return err
	}
	return errors.Join(err, e.print(result, result.text))
}

func (e *execution) attempt(ctx context.Context) (*runResult, error) {
	scan := e.plan.In(e.store)
	before, err := scan.Results(ctx, nil)
	if err != nil {
		return nil, err
	}
	e.cached = map[string]bool{}
	for _, stage := range before.Stages() {
		if stage.State == store.Done {
			e.cached[stage.Key] = true
		}
	}
	after := plan.Status{Results: before}
	if before.Complete {
		fmt.Fprintf(e.stderr, "All %d stages are in the store; nothing to compute.\n", len(e.cached))
		e.recordFinished(ctx, before.Ending())
	} else {
		if err := e.store.Probe(ctx); err != nil {
			return nil, err
		}
		if e.detach {
			return nil, e.startDetached(ctx)
		}
		if err := e.compute(ctx, before); err != nil {
			return nil, err
		}
		if after, err = e.plan.In(e.store).Status(ctx, e.record.ID, false); err != nil {
			return nil, err
		}
	}
	failure := e.failureError(after.Results)
	if step.IsBadInput(failure) && !e.plan.Swept {
		return nil, failure
	}
	result := newRunResult(e.record, e.plan, after.Results, e.cached)
	result.State = after.Ending()
	result.Files, err = e.export(ctx, result)
	return result, errors.Join(failure, err)
}

// recordFinished lists a run that needed no server. A store that can only be read still gives its results.
func (e *execution) recordFinished(ctx context.Context, ending string) {
	if known, err := e.store.LoadRun(ctx, e.record.ID); err == nil && known.State == ending {
		return
	}
	err := workers.Record(ctx, e.store, e.record, e.plan, func(*plan.Template) bool { return false })
	if err == nil {
		err = e.store.EndRun(ctx, e.record.ID, ending)
	}
	if err != nil {
		e.warn("the run was not recorded: " + err.Error())
	}
}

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
	config := activities.Config{Store: e.store, Steps: e.steps, Device: e.device, Observe: display.observe}
	return workers.Local{Run: e.record}.Execute(ctx, e.plan, config, func() { display.line("Another ldfpg owns this run; waiting for it.") })
}

// follow shows a cluster's run from what its workers write to the store.
func (e *execution) follow(ctx context.Context, display *progress) error {
	e.store.Endure(workers.Outage)
	ended := make(chan error, 1)
	go func() { ended <- e.cluster.Await(ctx, e.record.ID) }()
	scan, shown := e.plan.In(e.store), map[string]string{}
	for wait := time.Second; ; {
		select {
		case err := <-ended:
			return err
		case <-time.After(wait):
		}
		start := time.Now()
		status, err := scan.Status(ctx, e.record.ID, true)
		if err != nil {
			continue // the run does not depend on being watched
		}
		wait = min(max(time.Second, 20*time.Since(start)), 30*time.Second)
		e.showChanges(display, status, shown)
		for _, queue := range unserved(ctx, e.cluster, status) {
			if shown[queue] == "" {
				shown[queue] = store.Pending
				display.line(unservedText(queue))
			}
		}
	}
}

func (e *execution) showChanges(display *progress, status plan.Status, shown map[string]string) {
	kinds := map[string]activities.EventKind{
		store.Running: activities.Started, store.Done: activities.Finished, store.Failed: activities.Failed, store.Pending: activities.Stopped,
	}
	for _, stage := range status.Stages() {
		if shown[stage.Key] != stage.State && !e.cached[stage.Key] {
			shown[stage.Key] = stage.State
			display.observe(activities.Event{Kind: kinds[stage.State], Key: stage.Key, Name: stage.Stage.Name, Message: stage.Error})
		}
	}
	for _, p := range status.Running {
		display.observe(activities.Event{Kind: activities.Advanced, Key: p.Key, Name: p.Name, Done: p.Done, Total: p.Total, Loss: p.Loss})
	}
}

// unserved returns the queues on which a stage waits for a worker that is not there.
func unserved(ctx context.Context, cluster *workers.Cluster, status plan.Status) []string {
	return slices.DeleteFunc(status.WaitingQueues(), func(queue string) bool {
		served, err := cluster.Served(ctx, queue)
		return served || err != nil
	})
}

func unservedText(queue string) string {
	return fmt.Sprintf("No worker is free on the queue %s. If none serves it, start one: ldfpg worker --queue %[1]s", queue)
}

// startDetached gives a local run an owner in the background: this program, resuming it.
func (e *execution) startDetached(ctx context.Context) (err error) {
	local := workers.Local{Run: e.record}
	if e.cluster != nil {
		err = e.cluster.Submit(ctx, e.store, e.record, e.plan, e.silence)
	} else if alive, _ := local.Alive(); !alive {
		err = e.spawn(ctx, local)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(e.stderr, "Started. 'ldfpg status %s' shows how far it is.\n", e.record.ID)
	return e.print(map[string]string{"id": e.record.ID, "state": store.Running}, func(out *table) { out.row(e.record.ID) })
}

func (e *execution) spawn(ctx context.Context, local workers.Local) error {
	program, err := os.Executable()
	if err := errors.Join(err, local.Prepare()); err != nil {
		return err
	}
	if err := workers.Record(ctx, e.store, e.record, e.plan, (*plan.Template).Foreign); err != nil {
		return err
	}
	log, err := os.Create(local.Path(".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	owner := exec.Command(program, "resume", e.record.ID, "--home", e.home, "--store", e.store.Location, "--device", e.device,
		"--s3-endpoint", e.bucket.Endpoint, fmt.Sprint("--instance-role=", e.bucket.InstanceRole), fmt.Sprint("--cache-gib=", e.cacheGiB))
	owner.Stdout, owner.Stderr, owner.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := owner.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- owner.Wait() }()
	for alive := false; !alive; alive, _ = local.Alive() {
		select {
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("the run ended at once (%w); see %s", err, log.Name())
			}
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// failureError is bad input only if that is what every trial failed of.
func (e *execution) failureError(results *plan.Results) error {
	failed := results.Count(store.Failed)
	if failed == 0 {
		if best := results.Trials[0]; best.Objective != nil && best.Rank == 0 {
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
		return fmt.Errorf("%s trials failed, the first (%s) as %s. The same command tries only those again", share, plan.Describe(first.Params), first.Error)
	}
	var errs []error
	for _, stage := range results.Stages() {
		if stage.Error != "" {
			errs = append(errs, fmt.Errorf("%s failed: %s", stage.Label, stage.Error))
		}
	}
	return errors.Join(errs...)
}
