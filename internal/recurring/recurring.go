// Package recurring repeats small jobs in the background: heartbeats, renewals and checks.
package recurring

import (
	"context"
	"sync"
	"time"
)

// Job is a function that is called at an interval, on a goroutine of its own.
type Job struct {
	nudges  chan struct{}
	stopped chan struct{}
	running sync.WaitGroup
}

// Start makes the first call after one interval.
func Start(interval time.Duration, call func()) *Job {
	j := &Job{nudges: make(chan struct{}, 1), stopped: make(chan struct{})}
	j.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-j.nudges:
			case <-j.stopped:
				return
			}
			call()
		}
	})
	return j
}

// Nudge asks for a call at once, and never blocks. Nudges that come before that call count as one.
func (j *Job) Nudge() {
	select {
	case j.nudges <- struct{}{}:
	default:
	}
}

// Stop ends the job, and waits for a call that is under way.
func (j *Job) Stop() {
	close(j.stopped)
	j.running.Wait()
}

// Sleep waits for some time. It returns the context's error if that ends first.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

const (
	// checkInterval is how often a process makes sure of what its work depends on.
	checkInterval = 2 * time.Second
	// A single failed check may be a hiccup, and is not worth telling of.
	failuresToTell = 2
)

// Monitor runs a check until ctx ends. It tells of a fault that lasts, and with nil of that fault's end.
func Monitor(ctx context.Context, check func(context.Context) error, tell func(fault error)) {
	failures := 0
	for Sleep(ctx, checkInterval) == nil {
		fault := check(ctx)
		if ctx.Err() != nil {
			return
		}
		if fault != nil {
			failures++
			if failures == failuresToTell {
				tell(fault)
			}
			continue
		}
		if failures >= failuresToTell {
			tell(nil)
		}
		failures = 0
	}
}
