// Package activities runs one stage: it fetches the inputs, runs the step, and commits the artifact.
package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// RunStageName is the name under which RunStage is registered.
const RunStageName = "RunStage"

// The types of the errors that RunStage returns, besides those worth a retry.
const (
	BadInput    = "BadInput"
	Permanent   = "Permanent"
	Interrupted = "Interrupted" // through no fault of the stage
)

const (
	heartbeatInterval = 2 * time.Second
	// HeartbeatTimeout is how long a worker may be silent before its stage goes to another.
	HeartbeatTimeout = 30 * time.Second
)

// Activities holds what a worker's stages need.
type Activities struct {
	Store   *store.Store
	Steps   step.Registry
	Device  string
	Scratch string // a folder for stages' working files
	// Observe is told what happens to stages. It is called from several goroutines, and must be quick.
	Observe func(Event)

	plans sync.Map
}

// StageRequest names a stage. Temporal's history holds such keys, never data.
type StageRequest struct {
	Plan  string `json:"plan"` // its digest in the store
	Stage int    `json:"stage"`
}

// RunStage computes a stage unless the store has it. Running it twice at once is safe.
func (a *Activities) RunStage(ctx context.Context, request StageRequest) error {
	defer heartbeat(ctx)()
	p, err := a.plan(ctx, request.Plan)
	if err != nil {
		return err
	}
	at := &attempt{Activities: a, plan: p, position: request.Stage, stage: p.Stages[request.Stage]}
	err = at.run(ctx)
	kind := ""
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("it ran past its timeout of %v; raise timeout", at.stage.Timeout)
	case ctx.Err() != nil:
		at.emit(Event{Kind: Stopped})
		return temporal.NewApplicationError(err.Error(), Interrupted)
	case step.IsBadInput(err):
		kind = BadInput
	case step.IsPermanent(err):
		kind = Permanent
	}
	at.emit(Event{Kind: Failed, Message: err.Error(), BadInput: kind == BadInput})
	return temporal.NewApplicationError(err.Error(), kind)
}

// heartbeat beats from a ticker, as a step may be compiling or uploading for long. Cancellation comes in the replies.
func heartbeat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(heartbeatInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		beating.Wait()
	}
}

func (a *Activities) plan(ctx context.Context, digest string) (*plan.Plan, error) {
	if known, ok := a.plans.Load(digest); ok {
		return known.(*plan.Plan), nil
	}
	p := &plan.Plan{}
	if err := a.Store.LoadPlan(ctx, digest, p); err != nil {
		return nil, err
	}
	a.plans.Store(digest, p)
	return p, nil
}
