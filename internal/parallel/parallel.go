// Package parallel spreads a loop over the processor's cores.
//
// A panic in a loop's body is thrown again on the caller's goroutine, as a *panics.Recovered with the first stack.
package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sourcegraph/conc/panics"
	"golang.org/x/sync/errgroup"
)

// For calls body for 0 to n-1, in no set order, and stops at the first error or when ctx ends.
func For(ctx context.Context, n int, body func(i int) error) error {
	return spread(ctx, runtime.GOMAXPROCS(0), n, body)
}

// Waiting is For with more at once, for a body that mostly waits for a disk or a network.
func Waiting(ctx context.Context, n int, body func(i int) error) error {
	return spread(ctx, 16, n, body)
}

func spread(ctx context.Context, workers, n int, body func(i int) error) error {
	var next atomic.Int64
	worker := func(ctx context.Context) error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := body(i); err != nil {
				return err
			}
		}
		return nil
	}
	return Together(ctx, slices.Repeat([]Task{worker}, max(0, min(n, workers)))...)
}

// Task is work that returns soon after its context ends.
type Task = func(ctx context.Context) error

var errPanicked = errors.New("another task panicked")

// Together runs all tasks at once, and waits for them. The first error or panic ends the context of the others.
func Together(ctx context.Context, tasks ...Task) error {
	group, ctx := errgroup.WithContext(ctx)
	var catcher panics.Catcher
	for _, task := range tasks {
		group.Go(func() error {
			err := errPanicked // unless the task returns
			catcher.Try(func() { err = task(ctx) })
			return err
		})
	}
	err := group.Wait()
	catcher.Repanic()
	return err
}

// Each is For with a body that cannot fail.
func Each(ctx context.Context, n int, body func(i int)) error {
	return For(ctx, n, func(i int) error {
		body(i)
		return nil
	})
}
