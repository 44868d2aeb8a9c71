package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ldfpg/ldfpg/internal/disk"
	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

const (
	lockPoll   = 20 * time.Millisecond
	cancelPoll = 100 * time.Millisecond
	// homePatience is how long a run waits for a home that cannot be written. Its server can do nothing meanwhile.
	homePatience = 20 * time.Second
)

// ownership is a local run's files in its home. The run belongs to the process that holds its lock. The system
// frees that lock when its holder dies, so no one has to wait for a timeout after a crash.
type ownership struct {
	home         home
	run, machine string
}

func ownershipOf(run records.Run) ownership {
	return ownership{home: home(run.Home), run: run.ID, machine: run.Machine}
}

func (o ownership) workFolder() string { return filepath.Join(o.home.runs(), o.run) }
func (o ownership) lockFile() string   { return o.workFolder() + ".lock" }
func (o ownership) logFile() string    { return o.workFolder() + ".log" }

// cancelFile asks the owner to stop, by being there.
func (o ownership) cancelFile() string { return o.workFolder() + ".cancel" }

// troubleFile says what holds the run up, for other commands to read.
func (o ownership) troubleFile() string { return o.workFolder() + ".trouble" }

// makeFolder makes the folder of those files, which only the user can read.
func (o ownership) makeFolder() error {
	if err := os.MkdirAll(string(o.home), 0o777); err != nil {
		return o.home.unwritable(err)
	}
	if err := os.MkdirAll(o.home.runs(), 0o700); err != nil {
		return o.home.unwritable(err)
	}
	return nil
}

// check reports whether a process owns the run, and whether this machine can tell.
func (o ownership) check() (isTaken, isKnown bool) {
	lock := flock.New(o.lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryRLock()
	couldAsk := err == nil || errors.Is(err, fs.ErrNotExist)
	return err == nil && !isFree, couldAsk && isThisMachine(o.machine)
}

func (o ownership) isTaken() bool {
	isTaken, _ := o.check()
	return isTaken
}

// take waits for the run's lock, and clears what a dead owner has left.
func (o ownership) take(ctx context.Context) (release func(), err error) {
	if err := o.makeFolder(); err != nil {
		return nil, err
	}
	lock := flock.New(o.lockFile())
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, o.home.unwritable(err)
	}
	release = func() {
		_ = o.tidy() // the next owner tries again
		_ = lock.Unlock()
	}
	err = o.tidy()
	if err == nil {
		err = os.Mkdir(o.workFolder(), 0o700)
	}
	if err != nil {
		release()
		return nil, o.home.unwritable(err)
	}
	return release, nil
}

// tidy removes as much as it can.
func (o ownership) tidy() error {
	return errors.Join(
		disk.RemoveTree(o.workFolder()),
		os.RemoveAll(o.cancelFile()),
		os.RemoveAll(o.troubleFile()),
	)
}

// watchForCancel aborts the run when another command asks for that. It returns when ctx ends.
func (o ownership) watchForCancel(ctx context.Context, abort context.CancelCauseFunc) {
	for recurring.Sleep(ctx, cancelPoll) == nil {
		if _, err := os.Stat(o.cancelFile()); err == nil {
			abort(ErrCancelled)
		}
	}
}

// watchHome aborts the run if its home stays full, read-only or deleted. It returns when ctx ends.
func (o ownership) watchHome(ctx context.Context, troubles *troubles, abort context.CancelCauseFunc) {
	var failingSince time.Time
	check := func(context.Context) error {
		cause := disk.CheckWritable(o.workFolder())
		if cause == nil {
			failingSince = time.Time{}
			return nil
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		fault := o.home.unwritable(cause)
		if time.Since(failingSince) > homePatience {
			// The fault is only quoted, since a run that has begun ends as failed, and not as bad input.
			abort(fmt.Errorf("%s. The same command then goes on from what was saved", fault.Error()))
		}
		return fault
	}
	recurring.Monitor(ctx, check, troubles.teller("home"))
}
