// Package parallel spreads a loop over the processor's cores.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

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
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, workers) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := body(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Each is For with a body that cannot fail.
func Each(ctx context.Context, n int, body func(i int)) error {
	return For(ctx, n, func(i int) error {
		body(i)
		return nil
	})
}
