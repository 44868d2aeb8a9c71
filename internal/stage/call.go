package stage

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/sourcegraph/conc/panics"

	"github.com/ldfpg/ldfpg/step"
)

const (
	// overtime is how long a step may take to return once its timeout has passed. After that it is left behind.
	overtime = 15 * time.Second
	// shortestWait keeps the clock from being read in a tight loop, while a stall holds the time left near zero.
	shortestWait = 50 * time.Millisecond
)

// callInTime holds the step to its timeout, which counts only its own work and no wait for the store.
func (a *attempt) callInTime(ctx context.Context, job *step.Job, params []byte) error {
	limit := a.stage.Timeout
	if limit == 0 {
		return a.call(ctx, job, params)
	}
	start := time.Now()
	stalledBefore := a.stalls.total()
	timeLeft := func() time.Duration {
		stalled := a.stalls.total() - stalledBefore
		return limit + stalled - time.Since(start)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	returned := make(chan error, 1)
	go func() { returned <- a.call(ctx, job, params) }()
	for left := limit; left > 0; left = timeLeft() {
		select {
		case err := <-returned:
			return err
		case <-time.After(max(left, shortestWait)):
		}
	}

	cancel()
	select {
	case err := <-returned:
		fmt.Fprintf(&a.journal, "the step was stopped, and returned: %v\n", err)
	case <-time.After(overtime):
	}
	return fmt.Errorf("it ran past its timeout of %v; raise timeout", limit)
}

// call runs the step, and turns a panic into a failure that is not retried.
func (a *attempt) call(ctx context.Context, job *step.Job, params []byte) (err error) {
	defer func() {
		thrown := recover()
		if thrown == nil {
			return
		}
		fmt.Fprintf(&a.journal, "%v\n%s", thrown, debug.Stack())
		// A panic on one of the step's other goroutines arrives wrapped, together with its stack.
		if carried, ok := thrown.(*panics.Recovered); ok {
			thrown = carried.Value
		}
		firstLine, _, _ := strings.Cut(fmt.Sprint(thrown), "\n")
		err = step.Permanent(fmt.Errorf("the step %s panicked: %s; 'ldfpg logs' has the stack", a.step.Name, firstLine))
	}()
	return a.step.Run(ctx, job, params)
}
