package bucket

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Patience is how long a failing call is repeated, unless its context is Enduring.
// It is short, so that a wrong address shows at once.
const Patience = 3 * time.Second

// The pause between two calls doubles from the first to the longest.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// Repeat makes a call again and again through faults that may pass: for the length of Patience,
// or for as long as an Enduring context lasts.
func Repeat(ctx context.Context, call func(context.Context) error) error {
	_, err := RepeatForValue(ctx, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, call(ctx)
	})
	return err
}

// RepeatForValue is Repeat for a call that has a result.
func RepeatForValue[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	watcher, _ := ctx.Value(watcherKey{}).(Watcher)
	history := callHistory{watcher: watcher, start: time.Now()}
	operation := func() (T, error) {
		value, err := call(context.WithValue(ctx, stallsKey{}, history.stalls))
		if err != nil {
			return value, history.judge(ctx, err)
		}
		return value, nil
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: firstPause,
		Multiplier:      2,
		MaxInterval:     longestPause,
	}
	value, err := backoff.Retry(ctx, operation, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if history.reported {
		watcher.Ended(ctx.Err() == nil)
	}
	if err != nil && !history.givenUp {
		// The context ended during a pause. Callers look for its error, and backoff gives its cause.
		return value, ctx.Err()
	}
	return value, err
}

// callHistory is what has happened to a call that is being repeated.
type callHistory struct {
	watcher  Watcher // It is nil unless the context is Enduring.
	start    time.Time
	failures int
	stalls   int
	reported bool
	givenUp  bool
}

// judge notes a failure, and marks it as permanent if the call is not to be made again.
func (h *callHistory) judge(ctx context.Context, err error) error {
	if !mayPass(err) || ctx.Err() != nil {
		return h.giveUp(err)
	}
	h.failures++
	if errors.Is(err, ErrStalled) {
		h.stalls++
	}
	if time.Since(h.start) <= Patience {
		return err
	}
	// One long transfer can use up all the patience, and is still made a second time.
	if h.watcher == nil && h.failures > 1 {
		return h.giveUp(unavailable(err))
	}
	if h.watcher != nil && !h.reported {
		h.reported = true
		h.watcher.Waiting(unavailable(err))
	}
	return err
}

func (h *callHistory) giveUp(err error) error {
	h.givenUp = true
	return backoff.Permanent(err)
}
