package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/panics"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

// attempt is one try at a stage, and the step.Host of its job.
type attempt struct {
	*Activities
	journal
	stalls
	resumption

	request   StageRequest
	machine   string
	leaseTerm time.Duration
	// tellTrouble says through Temporal what holds the try up, or with no text that nothing does.
	tellTrouble func(trouble string)

	stage   *plan.Stage
	def     *step.Step
	locator plan.Locator
	place   plan.Place
	start   time.Time
	fetched []store.Local

	hasSlot bool
	// extraSlots are those that a suspect takes besides its own.
	extraSlots atomic.Int64
	lostDevice atomic.Bool
}

// key is empty if the plan could not be read.
func (a *attempt) key() string {
	if a.stage == nil {
		return ""
	}
	return a.stage.Key
}

func (a *attempt) compute(ctx context.Context) error {
	if a.place.Damage != nil {
		a.warn(a.place.Damage.Error() + "; computing it again")
		if err := a.Store.Forget(ctx, a.place.Address); err != nil {
			return err
		}
	}
	if a.stage.Whole != nil {
		if err := a.Store.NoteLook(ctx, a.wholeAddress(), store.Look{Address: a.place.Address, Share: a.Share()}); err != nil {
			return err
		}
	}
	err := a.inWorkFolder(ctx)
	if step.IsLostCheckpoint(err) {
		a.warn(err.Error() + "; starting it anew")
		if err := a.startAnew(ctx); err != nil {
			return err
		}
		err = a.inWorkFolder(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return a.blameDevice(err)
	}
	return err
}

// inWorkFolder runs the step in a new folder, and tells a fault of that folder's disk from one of the step.
func (a *attempt) inWorkFolder(ctx context.Context) error {
	work, err := os.MkdirTemp(a.Work, "stage-")
	if err != nil {
		return kindError{a.diskError(err), HandedBack}
	}
	err = a.produce(ctx, work)
	var fault error
	if store.IsFull(err) {
		fault = err
	} else if err != nil { // a command that meets a full disk only fails
		fault = CheckWritable(work)
	}
	for _, local := range a.fetched {
		_ = local.Close() // the cache is trimmed again at its next use
	}
	a.fetched = nil
	_ = RemoveTree(work) // what stays goes with the worker's own folder
	switch {
	case fault == nil:
		return err
	case a.ownsRun() && CheckWritable(a.Work) == nil: // the stage itself filled the disk, and there is no other worker
		return a.diskError(fault)
	}
	return kindError{a.diskError(fault), HandedBack}
}

func (a *attempt) diskError(cause error) error {
	return fmt.Errorf("its working files cannot be written on %s: %w; make room there, or set LDFPG_HOME to another disk",
		a.machine, cause)
}

// blameDevice finds out whether a failure came from a GPU that no longer computes. Only a new process mends that.
func (a *attempt) blameDevice(failure error) error {
	if a.Device() == "cpu" || a.CheckDevice == nil {
		return failure
	}
	fault := a.CheckDevice()
	if fault == nil {
		return failure
	}
	a.lostDevice.Store(true)
	err := fmt.Errorf("the GPU on %s no longer computes (%w), after %s failed with: %w; start ldfpg again there, "+
		"and its trainings go on from their checkpoints", a.machine, fault, a.stage.Name, failure)
	a.Quit(errors.New(err.Error())) // the failure's own kind must not decide the exit status
	return kindError{err, Interrupted}
}

func (a *attempt) produce(ctx context.Context, work string) error {
	a.emit(Event{Kind: Started})
	job := &step.Job{
		Host: a, Out: filepath.Join(work, "out"), Work: filepath.Join(work, "work"), Cores: a.Cores,
		Output: &a.journal, Log: slog.New(messages{attempt: a}), Measurements: map[string]float64{},
	}
	if err := errors.Join(os.Mkdir(job.Out, 0o777), os.Mkdir(job.Work, 0o777)); err != nil {
		return err
	}
	if err := a.fetchInputs(ctx, job, filepath.Join(work, "in")); err != nil {
		return err
	}
	params, err := a.localParams(ctx, filepath.Join(work, "files"))
	if err != nil {
		return err
	}
	err = a.callInTime(ctx, job, params)
	// A file that changed or went explains a failure better than whatever the step made of it.
	if changed := a.checkInputs(ctx, err != nil); changed != nil {
		return changed
	}
	if err != nil {
		return err
	}
	return a.commit(ctx, job)
}

// overtime is how long a step may take to return once its timeout has passed. After that it is left behind.
const overtime = 15 * time.Second

// callInTime holds the step to its timeout, which counts only its own work and no wait for the store.
func (a *attempt) callInTime(ctx context.Context, job *step.Job, params []byte) error {
	limit := a.stage.Timeout
	if limit == 0 {
		return a.call(ctx, job, params)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	returned := make(chan error, 1)
	go func() { returned <- a.call(ctx, job, params) }()
	start, stalledBefore := time.Now(), a.stalledFor()
	for left := limit; left > 0; left = limit - time.Since(start) + a.stalledFor() - stalledBefore {
		select {
		case err := <-returned:
			return err
		case <-time.After(max(left, 50*time.Millisecond)):
		}
	}
	cancel()
	select {
	case err := <-returned:
		fmt.Fprintf(&a.journal, "the step was stopped, and returned: %v\n", err)
	case <-time.After(overtime):
	}
	return errors.New(timedOut(limit))
}

func (a *attempt) call(ctx context.Context, job *step.Job, params []byte) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			fmt.Fprintf(&a.journal, "%v\n%s", thrown, debug.Stack())
			if carried, ok := thrown.(*panics.Recovered); ok { // from one of the step's other goroutines
				thrown = carried.Value
			}
			err = step.Permanent(fmt.Errorf("the step %s panicked: %s; 'ldfpg logs' has the stack", a.def.Name, firstLine(thrown)))
		}
	}()
	return a.def.Run(ctx, job, params)
}

func (a *attempt) commit(ctx context.Context, job *step.Job) (err error) {
	m := store.Manifest{
		Address: a.place.Address, Key: a.stage.StoreKey, Step: a.stage.Step, Version: a.stage.Version, Inputs: map[string]string{},
		Device: a.Device(), Finished: time.Now().UTC(), Seconds: a.worked().Seconds(), Program: version.Program(),
	}
	if a.stage.Whole != nil {
		m.Share = a.Share()
	}
	for name, input := range a.place.Inputs {
		m.Inputs[name] = input.Address
	}
	m.Params = a.stage.Encode(func(f step.File) any {
		f.Path = ""
		m.Sources = append(m.Sources, f)
		return f
	})
	if m.Metrics, err = readMetrics(filepath.Join(job.Out, step.MetricsFile), a.warn); err != nil {
		return err
	}
	for name, value := range job.Measurements {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return step.Permanent(fmt.Errorf("its measurement %s is %v; leave out what is not a finite number", name, value))
		}
		m.Metrics[name] = value
	}
	if err := a.ownLastCheckpoint(ctx); err != nil {
		return err
	}
	if _, err := a.Store.Commit(ctx, m, job.Out); err != nil {
		return err
	}
	a.emit(Event{Kind: Finished})
	a.saveLastLog(ctx)
	if !a.used.Load() {
		return nil
	}
	return a.Store.DropCheckpoints(ctx, a.place.Address, 1)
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

func (a *attempt) Progress(done float64, total int) {
	a.emit(Event{Kind: Advanced, Done: done, Total: total})
}

func (a *attempt) Training(step, total int, loss float64) {
	a.emit(Event{Kind: Advanced, Done: float64(step), Total: total, Loss: &loss})
}
