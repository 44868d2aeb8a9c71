package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

// attempt is one try at a stage, and the step.Host of its job.
type attempt struct {
	*Activities
	journal
	run, machine string
	stage        *plan.Stage
	def          *step.Step
	locator      plan.Locator
	place        plan.Place
	training     string // the address of its checkpoints
	start        time.Time
	inherited    atomic.Int64 // nanoseconds of work behind the checkpoint that was resumed
	fetched      []store.Local
}

func (a *attempt) admit() error {
	switch a.def = a.Steps[a.stage.Step]; {
	case a.def == nil || a.def.Version != a.stage.Version:
		return fmt.Errorf("the worker on %s does not have version %d of the step %s; run the same build everywhere, or give the step a queue of its own",
			a.machine, a.stage.Version, a.stage.Step)
	case a.def.RunsCommands && !a.AllowCommands:
		return fmt.Errorf("the worker on %s does not run commands; start it with --allow-exec, or give the step the queue of one that does", a.machine)
	case a.stage.Queue == plan.GPUQueue && a.Config.Device == "cpu":
		return fmt.Errorf("the stage asks for a GPU, and the worker on %s has none; remove its queue, or run it where there is one", a.machine)
	}
	return nil
}

func (a *attempt) compute(ctx context.Context) error {
	if err := a.admit(); err != nil {
		return step.Permanent(err)
	}
	if a.place.Damage != nil {
		a.warn(a.place.Damage.Error() + "; computing it again")
		if err := a.Store.Forget(ctx, a.place.Address); err != nil {
			return err
		}
	}
	a.emit(Event{Kind: Started})
	work, err := os.MkdirTemp(a.Work, "stage-")
	if err != nil {
		return err
	}
	defer func() {
		for _, local := range a.fetched {
			_ = local.Close() // the cache is trimmed again at its next use
		}
		os.RemoveAll(work)
	}()
	job := &step.Job{
		Host: a, Out: filepath.Join(work, "out"), Work: filepath.Join(work, "work"), Cores: a.Cores,
		Output: &a.journal, Log: slog.New(messages{attempt: a}),
	}
	if err := errors.Join(os.Mkdir(job.Out, 0o777), os.Mkdir(job.Work, 0o777), a.fetchInputs(ctx, job)); err != nil {
		return err
	}
	params, err := a.localParams(ctx)
	if err != nil {
		return err
	}
	err = a.call(ctx, job, params)
	// A file that changed or went explains a failure better than whatever the step made of it.
	if changed := a.checkInputs(ctx, err != nil); changed != nil {
		return changed
	}
	if err != nil {
		return err
	}
	return a.commit(ctx, job.Out)
}

func (a *attempt) call(ctx context.Context, job *step.Job, params []byte) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			fmt.Fprintf(&a.journal, "%s", debug.Stack())
			err = step.Permanent(fmt.Errorf("the step %s panicked: %v; 'ldfpg logs' has the stack", a.def.Name, thrown))
		}
	}()
	return a.def.Run(ctx, job, params)
}

func (a *attempt) fetchInputs(ctx context.Context, job *step.Job) error {
	describe := func(m *store.Manifest, dir string) step.Artifact {
		return step.Artifact{
			Dir: dir, Step: m.Step, Params: m.Params, Metrics: m.Metrics, Device: m.Device, Seconds: m.Seconds,
			Address: m.Address, Needs: m.Inputs, Sources: m.Sources, Version: m.Version, Program: m.Program,
		}
	}
	job.Inputs = map[string]step.Artifact{}
	var addresses []string
	for _, name := range slices.Sorted(maps.Keys(a.place.Inputs)) {
		m := a.place.Inputs[name]
		local, err := a.Store.Fetch(ctx, m)
		if errors.Is(err, store.ErrDamaged) {
			return errors.Join(fmt.Errorf("%w: %w", errInputGone, err), a.Store.Forget(ctx, m.Address))
		} else if err != nil {
			return err
		}
		job.Inputs[name], a.fetched, addresses = describe(m, local.Dir), append(a.fetched, local), append(addresses, m.Address)
	}
	lineage, err := a.Store.Lineage(ctx, addresses...)
	for _, m := range lineage {
		job.Lineage = append(job.Lineage, describe(m, ""))
	}
	return err
}

// localParams returns the parameters with paths that this machine can read.
func (a *attempt) localParams(ctx context.Context) (params []byte, err error) {
	params = a.stage.Encode(func(f step.File) any {
		if a.Lock == "" && err == nil {
			var local store.Local
			f, local, err = a.Store.FetchInput(ctx, f)
			a.fetched = append(a.fetched, local)
		}
		return f
	})
	return params, err
}

// checkInputs makes sure that the key still describes what the step read.
func (a *attempt) checkInputs(ctx context.Context, failed bool) error {
	if files := a.stage.UserFiles(); a.Lock != "" {
		if err := parallel.For(ctx, len(files), func(i int) error { return store.CheckUnchanged(files[i]) }); err != nil {
			return err
		}
	}
	for _, m := range a.place.Inputs {
		if !failed && !a.def.RunsCommands { // a command may pass over missing files without a word
			break
		}
		if still, err := a.Store.Lookup(ctx, m.Address); errors.Is(err, store.ErrDamaged) || err == nil && (still == nil || still.Attempt != m.Attempt) {
			return errInputGone
		}
	}
	return nil
}

func (a *attempt) worked() time.Duration {
	return time.Since(a.start) + time.Duration(a.inherited.Load())
}

func (a *attempt) commit(ctx context.Context, out string) (err error) {
	m := store.Manifest{
		Address: a.place.Address, Key: a.stage.Key, Step: a.stage.Step, Version: a.stage.Version, Inputs: map[string]string{},
		Device: a.Device(), Finished: time.Now().UTC(), Seconds: a.worked().Seconds(), Program: version.Program(),
	}
	for name, input := range a.place.Inputs {
		m.Inputs[name] = input.Address
	}
	m.Params = a.stage.Encode(func(f step.File) any {
		f.Path = ""
		m.Sources = append(m.Sources, f)
		return f
	})
	if m.Metrics, err = readMetrics(filepath.Join(out, step.MetricsFile), a.warn); err != nil {
		return err
	}
	if _, err := a.Store.Commit(ctx, m, out); err != nil {
		return err
	}
	a.emit(Event{Kind: Finished})
	if a.saveLog(ctx); a.stage.Whole != nil {
		return nil
	}
	return a.Store.Finished(ctx, a.training)
}

func (a *attempt) Device() string {
	if a.def.Accelerated && a.stage.Queue != plan.CPUQueue {
		return a.Config.Device
	}
	return "cpu"
}

func (a *attempt) Share() float64 {
	if a.stage.Whole != nil {
		return a.stage.Ticket.Share
	}
	return 1
}

func (a *attempt) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	c, err := a.Store.LoadCheckpoint(ctx, a.training)
	a.inherited.Store(int64(c.Worked))
	if from := a.place.Inputs[spec.InitFrom]; err == nil && c.Data == nil && from != nil {
		if c, err = a.Store.LoadCheckpoint(ctx, from.Address); err == nil && c.Data == nil {
			err = step.BadInput("its init_from has no checkpoint in %s; remove init_from to train from the start", a.Store.Location)
		}
	}
	if c.Data != nil {
		a.emit(Event{Kind: Resumed, Done: float64(c.Step)})
	}
	return c.Data, err
}

func (a *attempt) SaveCheckpoint(ctx context.Context, step int, data []byte) error {
	return a.Store.SaveCheckpoint(ctx, a.training, store.Checkpoint{Step: step, Worked: a.worked(), Data: data})
}

func (a *attempt) Keep(ctx context.Context, number int, data []byte) error {
	return a.Store.Keep(ctx, a.training, number, data)
}

func (a *attempt) Recall(ctx context.Context, number int) ([]byte, error) {
	return a.Store.Recall(ctx, a.training, number)
}

func (a *attempt) Progress(done float64, total int) {
	a.emit(Event{Kind: Advanced, Done: done, Total: total})
}

func (a *attempt) Training(step, total int, loss float64) {
	a.emit(Event{Kind: Advanced, Done: float64(step), Total: total, Loss: &loss})
}
