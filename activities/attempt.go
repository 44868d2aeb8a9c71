package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

// attempt is one try at a stage, and the step.Host of its job.
type attempt struct {
	*Activities
	plan      *plan.Plan
	position  int
	stage     *plan.Stage
	def       *step.Step
	locator   *plan.Locator
	place     plan.Place
	start     time.Time
	inherited atomic.Int64 // nanoseconds of work behind the checkpoint that was resumed
}

func (a *attempt) emit(e Event) {
	e.Stage = a.position
	a.Observe(e)
}

func (a *attempt) run(ctx context.Context) (err error) {
	if a.def = a.Steps[a.stage.Step]; a.def == nil || a.def.Version != a.stage.Version {
		return step.Permanent(fmt.Errorf("this worker does not have version %d of the step %s; run the same build everywhere", a.stage.Version, a.stage.Step))
	}
	a.locator = a.plan.In(a.Store)
	if a.place, err = a.locator.Locate(ctx, a.position); err != nil || a.place.Artifact != nil {
		return err
	}
	if a.place.Address == "" {
		return step.Permanent(errors.New("an input is gone from the store; run the same command again to compute it anew"))
	}
	if a.place.Damage != nil {
		a.emit(Event{Kind: Warned, Message: a.place.Damage.Error() + "; computing it again"})
		if err := a.Store.Forget(ctx, a.place.Address); err != nil {
			return err
		}
	}
	a.emit(Event{Kind: Started})
	a.start = time.Now()
	job := &step.Job{Host: a, Log: slog.New(warnings{emit: a.emit})}
	if err := a.fetch(ctx, job); err != nil {
		return err
	}
	if job.Out, err = os.MkdirTemp(a.Scratch, "stage-"); err != nil {
		return err
	}
	defer os.RemoveAll(job.Out)
	err = a.call(ctx, job)
	// A changed file explains a failure better than whatever the step made of it.
	if changed := a.checkFiles(ctx); changed != nil {
		return changed
	}
	if err != nil {
		return err
	}
	return a.commit(ctx, job.Out)
}

func (a *attempt) call(ctx context.Context, job *step.Job) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = step.Permanent(fmt.Errorf("the step %s panicked: %v\n%s", a.def.Name, thrown, debug.Stack()))
		}
	}()
	return a.def.Run(ctx, job, a.stage.Params)
}

func (a *attempt) worked() time.Duration {
	return time.Since(a.start) + time.Duration(a.inherited.Load())
}

func (a *attempt) fetch(ctx context.Context, job *step.Job) error {
	describe := func(m *store.Manifest, dir string) step.Artifact {
		return step.Artifact{Dir: dir, Step: m.Step, Params: m.Params, Metrics: m.Metrics, Device: m.Device, Seconds: m.Seconds}
	}
	job.Inputs = map[string]step.Artifact{}
	for name, m := range a.place.Inputs {
		dir, err := Fetch(ctx, a.Store, m)
		if err != nil {
			return err
		}
		job.Inputs[name] = describe(m, dir)
	}
	for _, position := range a.plan.Lineage(a.position) {
		place, err := a.locator.Locate(ctx, position)
		if err != nil {
			return err
		}
		job.Lineage = append(job.Lineage, describe(place.Artifact, ""))
	}
	return nil
}

// Fetch is Store.Fetch, and makes way for a damaged artifact to be computed again.
func Fetch(ctx context.Context, s *store.Store, m *store.Manifest, names ...string) (string, error) {
	dir, err := s.Fetch(ctx, m, names...)
	if errors.Is(err, store.ErrDamaged) {
		return "", errors.Join(step.Permanent(fmt.Errorf("%w; run the same command again to compute it anew", err)), s.Forget(ctx, m.Address))
	}
	return dir, err
}

// checkFiles makes sure that the key still describes what the step read.
func (a *attempt) checkFiles(ctx context.Context) error {
	return parallel.For(ctx, len(a.stage.Files), func(i int) error {
		f := a.stage.Files[i]
		if digest, _, err := store.DigestFile(f.Path); err != nil || digest != f.SHA256 {
			return step.BadInput("%s changed after the run was planned; run the command again, on a copy if a simulation is still writing to it", f.Path)
		}
		return nil
	})
}

func (a *attempt) commit(ctx context.Context, out string) (err error) {
	m := store.Manifest{
		Address: a.place.Address, Key: a.stage.Key, Step: a.stage.Step, Version: a.stage.Version, Inputs: map[string]string{},
		Device: a.Device(), Finished: time.Now().UTC(), Seconds: a.worked().Seconds(), Program: version.Program(),
	}
	for name, input := range a.place.Inputs {
		m.Inputs[name] = input.Address
	}
	m.Params, err = a.stage.RewriteFiles(a.def, func(f step.File) any { return step.File{Path: filepath.Base(f.Path), SHA256: f.SHA256} })
	if err != nil {
		return err
	}
	if m.Metrics, err = readMetrics(filepath.Join(out, step.MetricsFile)); err != nil {
		return err
	}
	if _, err := a.Store.Commit(ctx, m, out); err != nil {
		return err
	}
	a.emit(Event{Kind: Finished})
	return a.Store.Finished(ctx, a.place.Address)
}

func (a *attempt) Device() string {
	if a.def.Accelerated {
		return a.Activities.Device
	}
	return "cpu"
}

func (a *attempt) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	c, err := a.Store.LoadCheckpoint(ctx, a.place.Address)
	if c.Data != nil {
		a.inherited.Store(int64(c.Worked))
		a.emit(Event{Kind: Resumed, Done: float64(c.Step)})
	}
	return c.Data, err
}

func (a *attempt) SaveCheckpoint(ctx context.Context, step int, data []byte) error {
	return a.Store.SaveCheckpoint(ctx, a.place.Address, store.Checkpoint{Step: step, Worked: a.worked(), Data: data})
}

func (a *attempt) Keep(ctx context.Context, number int, data []byte) error {
	return a.Store.Keep(ctx, a.place.Address, number, data)
}

func (a *attempt) Recall(ctx context.Context, number int) ([]byte, error) {
	return a.Store.Recall(ctx, a.place.Address, number)
}

func (a *attempt) Progress(done float64, total int) {
	a.emit(Event{Kind: Advanced, Done: done, Total: total})
}

func (a *attempt) Training(step, total int, loss float64) {
	a.emit(Event{Kind: Advanced, Done: float64(step), Total: total, Loss: loss, HasLoss: true})
}
