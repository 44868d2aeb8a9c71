package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/ldfpg/ldfpg/step"
)

// ErrUnavailable marks a store that kept failing for as long as it was waited for. The fault may still pass.
var ErrUnavailable = errors.New("the store cannot be used")

const (
	// usualPatience is short, so that a wrong address shows at once.
	usualPatience = 3 * time.Second
	// longestPause is the most time between two tries of a call.
	longestPause = 2 * time.Second
)

// Watcher is told of the calls that wait for a store. Its methods are called from several goroutines.
type Watcher interface {
	// Waiting says that a call has been failing for some seconds, and is still being repeated.
	Waiting(cause error)
	// Ended says that such a call has ended, and whether that is because the store answered.
	Ended(answered bool)
}

type watcherKey struct{}

// Enduring returns a context whose calls to a store outlast any outage: they are repeated until the context ends.
func Enduring(ctx context.Context, watcher Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

// Impatient undoes Enduring.
func Impatient(ctx context.Context) context.Context { return context.WithValue(ctx, watcherKey{}, nil) }

// Parting returns a context for last writes, which lasts for a while even if ctx has ended.
func Parting(ctx context.Context, length time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), length)
}

// localFault is an error of this machine's own disk, met in a call to a store. Waiting for the store would not mend it.
type localFault struct{ error }

func (f localFault) Unwrap() error { return f.error }

// mayPass reports whether the same call could have another outcome later.
func mayPass(err error) bool {
	answered := missing(err) || errors.Is(err, fs.ErrExist) || errors.Is(err, ErrDamaged)
	givenUp := errors.Is(err, ErrUnavailable)
	badName := errors.Is(err, syscall.ENAMETOOLONG)
	_, local := errors.AsType[localFault](err)
	return err != nil && !answered && !givenUp && !badName && !local && !step.IsPermanent(err)
}

// persist repeats a call through faults that may pass: for some seconds, or for as long as an Enduring context lasts.
func persist(ctx context.Context, call func() error) error {
	watcher, _ := ctx.Value(watcherKey{}).(Watcher)
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: longestPause,
	}
	start, reported := time.Now(), false
	for tries := 1; ; tries++ {
		err := call()
		if !mayPass(err) || ctx.Err() != nil {
			return err
		}
		lasting := time.Since(start) > usualPatience
		switch {
		case lasting && watcher == nil && tries > 1: // a long transfer that broke off gets a second try
			return unavailable(err)
		case lasting && watcher != nil && !reported:
			watcher.Waiting(unavailable(err))
			defer func() { watcher.Ended(ctx.Err() == nil) }()
			reported = true
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

func unavailable(cause error) error {
	return fmt.Errorf("%w: %w%s", ErrUnavailable, cause, remedy(cause))
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// IsFull reports whether a write failed for lack of space or quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// remedy returns advice to add to the error of a file system. An error of a bucket brings its own.
func remedy(err error) string {
	switch {
	case IsFull(err):
		return "; free some space there, as 'ldfpg artifacts gc' does"
	case errors.Is(err, syscall.EROFS):
		return "; mount it for writing"
	case errors.Is(err, fs.ErrPermission):
		return "; give this user access. To share a folder with a group, run 'chmod -R g+rwX' on it, " +
			"and 'chmod g+s' on each folder in it"
	}
	return ""
}
