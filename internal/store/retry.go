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
	// Resumed says that such a call has ended.
	Resumed()
}

type watcherKey struct{}

// Enduring returns a context whose calls to a store outlast any outage: they are repeated until the context ends.
func Enduring(ctx context.Context, watcher Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

// mayPass reports whether the same call could have another outcome later.
func mayPass(err error) bool {
	answered := missing(err) || errors.Is(err, fs.ErrExist) || errors.Is(err, ErrDamaged)
	givenUp := errors.Is(err, ErrUnavailable)
	return err != nil && !answered && !givenUp && !step.IsPermanent(err)
}

// persist repeats a call through faults that may pass: for some seconds, or for as long as an Enduring context lasts.
func persist(ctx context.Context, call func() error) error {
	watcher, _ := ctx.Value(watcherKey{}).(Watcher)
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: longestPause,
	}
	var firstFailure time.Time
	reported := false
	for {
		err := call()
		if !mayPass(err) || ctx.Err() != nil {
			return err
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) > usualPatience && !reported {
			err = fmt.Errorf("%w: %w%s", ErrUnavailable, err, remedy(err))
			if watcher == nil {
				return err
			}
			watcher.Waiting(err)
			defer watcher.Resumed()
			reported = true
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// remedy returns advice to add to the error of a file system. An error of a bucket brings its own.
func remedy(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "; free some space there, as 'ldfpg artifacts gc' does"
	case errors.Is(err, syscall.EROFS):
		return "; mount it for writing"
	case errors.Is(err, fs.ErrPermission):
		return "; give this user access. To share a folder with a group, run 'chmod -R g+rwX' on it, " +
			"and 'chmod g+s' on each folder in it"
	}
	return ""
}
