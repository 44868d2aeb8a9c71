package bucket_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// These tests run on the clock of synctest, so that their waits take no time.

var errDown = errors.New("the server is down")

// failUntil returns a call that fails for some time from now.
func failUntil(length time.Duration) func(context.Context) error {
	end := time.Now().Add(length)
	return func(context.Context) error {
		if time.Now().Before(end) {
			return errDown
		}
		return nil
	}
}

// notes is a Watcher that writes down what it is told.
type notes struct{ told []string }

func (n *notes) Waiting(cause error) { n.told = append(n.told, cause.Error()) }

func (n *notes) Ended(answered bool) { n.told = append(n.told, fmt.Sprint("answered: ", answered)) }

func (n *notes) check(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, n.told); diff != "" {
		t.Errorf("what the watcher was told (-want +got):\n%s", diff)
	}
}

func TestAShortFaultPassesAndALongOneIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		OK(t, bucket.Repeat(t.Context(), failUntil(time.Second)))

		start := time.Now()
		err := bucket.Repeat(t.Context(), failUntil(time.Hour))
		Equal(t, "it is an outage", errors.Is(err, bucket.ErrUnavailable), true)
		Equal(t, "it keeps its cause", errors.Is(err, errDown), true)
		Equal(t, "the wait", time.Since(start).Round(time.Second), bucket.Patience)
	})
}

func TestAFinalErrorIsNotRepeated(t *testing.T) {
	finals := []error{
		fs.ErrNotExist, fs.ErrExist, syscall.ENAMETOOLONG, bucket.ErrDamaged, bucket.ErrUnavailable,
		bucket.LocalFault(errDown), step.Permanent(errDown),
	}
	synctest.Test(t, func(t *testing.T) {
		for _, final := range finals {
			calls := 0
			err := bucket.Repeat(t.Context(), func(context.Context) error {
				calls++
				return final
			})
			Equal(t, "calls after "+final.Error(), calls, 1)
			Equal(t, "the error", err.Error(), final.Error())
		}
	})
}

func TestALongTransferThatBreaksOffIsMadeTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		err := bucket.Repeat(t.Context(), func(context.Context) error {
			calls++
			time.Sleep(time.Minute)
			return syscall.ENOSPC
		})
		Refused(t, err, "cannot be used", "free some space")
		Equal(t, "calls", calls, 2)
	})
}

func TestAnEnduringCallOutlastsAnOutageAndReportsItOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watcher notes
		ctx := bucket.Enduring(t.Context(), &watcher)
		OK(t, bucket.Repeat(ctx, failUntil(time.Second)))
		Refused(t, bucket.Repeat(bucket.Impatient(ctx), failUntil(time.Hour)), "cannot be used")
		watcher.check(t)

		OK(t, bucket.Repeat(ctx, failUntil(time.Hour)))
		watcher.check(t, "the store cannot be used: the server is down", "answered: true")
	})
}

func TestAnEnduringCallEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watcher notes
		ctx, cancel := context.WithCancelCause(bucket.Enduring(t.Context(), &watcher))
		time.AfterFunc(time.Minute, func() { cancel(errors.New("the user left")) })
		err := bucket.Repeat(ctx, failUntil(time.Hour))
		Equal(t, "it was cancelled", errors.Is(err, context.Canceled), true)
		watcher.check(t, "the store cannot be used: the server is down", "answered: false")
	})
}

func TestACallLearnsHowOftenItHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes := []error{bucket.ErrStalled, errDown, bucket.ErrStalled, nil}
		var stalls []int
		err := bucket.Repeat(t.Context(), func(ctx context.Context) error {
			outcome := outcomes[len(stalls)]
			stalls = append(stalls, bucket.Stalls(ctx))
			return outcome
		})
		OK(t, err)
		if diff := cmp.Diff([]int{0, 1, 1, 2}, stalls); diff != "" {
			t.Error(diff)
		}
	})
}
