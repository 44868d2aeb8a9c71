package bucket

import (
	"context"
	"time"
)

// Watcher is told of the calls that wait for a store. Several goroutines call its methods.
type Watcher interface {
	// Waiting says that a call has been failing for some seconds, and is still being repeated.
	Waiting(cause error)
	// Ended says that such a call has ended, and whether that is because the store answered.
	Ended(answered bool)
}

type watcherKey struct{}

// Enduring returns a context whose calls to a store outlast any outage: they are repeated until
// the context ends.
func Enduring(ctx context.Context, watcher Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

// Impatient undoes Enduring.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, watcherKey{}, nil)
}

// Parting returns a context for last writes, which lasts for a while even if ctx has ended.
func Parting(ctx context.Context, length time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), length)
}

type stallsKey struct{}

// Stalls returns how often the call that is being repeated has ended in ErrStalled so far.
func Stalls(ctx context.Context) int {
	stalls, _ := ctx.Value(stallsKey{}).(int)
	return stalls
}
