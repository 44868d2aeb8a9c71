package stage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/ldfpg/ldfpg/internal/disk"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/step"
)

// compute takes a stage whose lease is held to its artifact.
func (a *attempt) compute(ctx context.Context) error {
	if a.place.Damage != nil {
		a.warn(a.place.Damage.Error() + "; computing it again")
		if err := a.store.Artifacts.Forget(ctx, a.place.Address); err != nil {
			return err
		}
	}
	if a.isLook() {
		look := checkpoints.Look{Address: a.place.Address, Share: a.Share()}
		if err := a.store.Checkpoints.NoteLook(ctx, a.wholeAddress(), look); err != nil {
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
	work, err := os.MkdirTemp(a.worker.Work, "stage-")
	if err != nil {
		return withKind(HandedBack, a.diskError(err))
	}
	err = a.produce(ctx, work)
	fault := diskFault(err, work)
	a.closeInputs()
	_ = disk.RemoveTree(work) // whatever stays is removed with the worker's own folder
	if fault == nil {
		return err
	}
	// If there is room again, the stage itself filled the disk. A local run has no other worker to try.
	if a.worker.OwnsRun() && disk.CheckWritable(a.worker.Work) == nil {
		return a.diskError(fault)
	}
	return withKind(HandedBack, a.diskError(fault))
}

// diskFault returns what is wrong with a work folder's disk, if that may explain a failure.
func diskFault(failure error, work string) error {
	if failure == nil || bucket.IsFull(failure) {
		return failure
	}
	// A command that meets a full disk fails like any other, so only a write of our own can tell.
	return disk.CheckWritable(work)
}

func (a *attempt) diskError(cause error) error {
	return fmt.Errorf("its working files cannot be written on %s: %w; "+
		"make room there, or set LDFPG_HOME to another disk", a.worker.machine, cause)
}

// blameDevice finds out whether a failure came from a GPU that no longer computes. Only a new process mends that.
func (a *attempt) blameDevice(failure error) error {
	if a.Device() == "cpu" || a.worker.CheckDevice == nil {
		return failure
	}
	fault := a.worker.CheckDevice()
	if fault == nil {
		return failure
	}
	a.lostDevice.Store(true)
	// The causes are only quoted, so that a failure of bad input does not decide the process's exit status.
	message := fmt.Sprintf("the GPU on %s no longer computes (%v), after %s failed with: %v; "+
		"start ldfpg again there, and its trainings go on from their checkpoints",
		a.worker.machine, fault, a.stage.Name, failure)
	err := errors.New(message)
	a.worker.Quit(err)
	return withKind(Interrupted, err)
}

// produce gives the step its inputs, calls it, and commits what it wrote.
func (a *attempt) produce(ctx context.Context, work string) error {
	a.emit(event.Event{Kind: event.Started})
	job, err := a.newJob(work)
	if err != nil {
		return err
	}
	if err := a.fetchInputs(ctx, job, filepath.Join(work, "in")); err != nil {
		return err
	}
	params, err := a.localParams(ctx, filepath.Join(work, "files"))
	if err != nil {
		return err
	}
	failure := a.callInTime(ctx, job, params)
	// A file that has changed or gone explains a failure better than whatever the step made of it.
	if err := a.checkUserFiles(ctx); err != nil {
		return err
	}
	if failure != nil && a.lostAnInput(ctx) {
		return errInputGone
	}
	if failure != nil {
		return failure
	}
	return a.commit(ctx, job)
}

func (a *attempt) newJob(work string) (*step.Job, error) {
	job := &step.Job{
		Host:         a,
		Out:          filepath.Join(work, "out"),
		Work:         filepath.Join(work, "work"),
		Cores:        a.worker.Cores,
		Output:       &a.journal,
		Log:          slog.New(stepLog{attempt: a}),
		Measurements: map[string]float64{},
	}
	if err := os.Mkdir(job.Out, 0o777); err != nil {
		return nil, err
	}
	return job, os.Mkdir(job.Work, 0o777)
}
