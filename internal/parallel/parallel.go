// Package parallel spreads a loop over the processor's cores.
//
// A panic in a loop's body is thrown again on the caller's goroutine. Its value is a
// *panics.Recovered of sourcegraph/conc, which holds the stack of the first panic.
package parallel

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/conc"
)

// waitingWorkers is how many bodies Waiting runs at once.
const waitingWorkers = 16

// For calls body for 0 to n-1, in no set order, and stops at the first error or when ctx ends.
func For(ctx context.Context, n int, body func(i int) error) error {
	return spread(ctx, runtime.GOMAXPROCS(0), n, body)
}

// Each is For with a body that cannot fail.
func Each(ctx context.Context, n int, body func(i int)) error {
	return For(ctx, n, func(i int) error {
		body(i)
		return nil
	})
}

// Waiting is For with more at once, for a body that mostly waits for a disk or a network.
func Waiting(ctx context.Context, n int, body func(i int) error) error {
	return spread(ctx, waitingWorkers, n, body)
}

// spread lets a few workers take the indices from one counter. That costs far less than handing
// each index to a goroutine, which matters when the body is short.
func spread(ctx context.Context, workers, n int, body func(i int) error) error {
	var taken atomic.Int64
	worker := func(ctx context.Context) error {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n {
				return nil
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := body(i); err != nil {
				return err
			}
		}
	}
	needed := max(0, min(n, workers))
	return Together(ctx, slices.Repeat([]func(context.Context) error{worker}, needed)...)
}

// Together runs all jobs at once, and waits for them. The first error or panic ends the context of
// the others, so each job must return soon after its context ends.
func Together(ctx context.Context, jobs ...func(ctx context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	g := group{cancel: cancel}
	for _, job := range jobs {
		g.goroutines.Go(func() { g.run(ctx, job) })
	}
	g.goroutines.Wait()
	return g.firstError
}

// group is the jobs of one call of Together. conc's pool could do the same, but it hands each job
// over through a channel, which makes a short loop take half as long again.
type group struct {
	goroutines conc.WaitGroup // catches a panic, and throws it again in Wait
	cancel     context.CancelCauseFunc
	failed     sync.Once
	firstError error
}

var errPanicked = errors.New("another job panicked")

func (g *group) run(ctx context.Context, job func(ctx context.Context) error) {
	err := errPanicked // stays so unless the job returns
	defer func() {
		if err != nil {
			g.fail(err)
		}
	}()
	err = job(ctx)
}

func (g *group) fail(err error) {
	g.failed.Do(func() {
		g.firstError = err
		g.cancel(err)
	})
}
