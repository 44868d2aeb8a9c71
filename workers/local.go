// Package workers sets up Temporal workers, and runs a plan on one inside this process.
package workers

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers/embedded"
	"github.com/ldfpg/ldfpg/workflows"
)

// stopTimeout is how long a stopping worker waits for its stages' last checkpoints.
const stopTimeout = 8 * time.Second

// Local runs plans in this process, through the embedded server of a home folder.
//
// A run gets a queue and a worker of its own, so it never meets another's store, credentials or plugins.
type Local struct {
	Home  string
	Slots int // stages at once
	// Activities runs the stages. Its scratch folder is set here.
	Activities *activities.Activities
	// Waiting is called if another process is running the same plan.
	Waiting func()
}

// Run computes the stages that the store lacks, and returns those that failed. When ctx ends, trainings
// save a checkpoint and it returns the context's error.
func (l *Local) Run(ctx context.Context, p *plan.Plan) (failures []workflows.Failure, err error) {
	id := p.ID() + "-" + store.Digest([]byte(l.Activities.Store.Location))[:8]
	release, err := l.own(ctx, id)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()

	artifacts, err := p.In(l.Activities.Store).Artifacts(ctx)
	if err != nil {
		return nil, err
	}
	digest, err := l.Activities.Store.SavePlan(ctx, p)
	if err != nil {
		return nil, step.BadInput("the store %s cannot be written (%v); set LDFPG_STORE to a folder that can", l.Activities.Store.Location, err)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	connection, err := embedded.Connect(ctx, filepath.Join(l.Home, "server"), log.NewStructuredLogger(slog.New(slog.DiscardHandler)), abort)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, connection.Close()) }()
	return l.execute(ctx, connection.Client, id, workflows.NewRequest(digest, p, func(stage int) bool { return artifacts[stage] != nil }))
}

// own takes the run's lock, which the system frees when its holder dies, and clears what a dead owner left.
func (l *Local) own(ctx context.Context, id string) (release func() error, err error) {
	runs := filepath.Join(l.Home, "runs")
	if err := errors.Join(os.MkdirAll(l.Home, 0o777), os.MkdirAll(runs, 0o700)); err != nil {
		return nil, step.BadInput("the home %s cannot be written; set LDFPG_HOME to a folder that can", l.Home)
	}
	lock := flock.New(filepath.Join(runs, id+".lock"))
	free, err := lock.TryLock()
	if err == nil && !free {
		l.Waiting()
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	scratch := filepath.Join(runs, id)
	l.Activities.Scratch = scratch
	release = func() error { return errors.Join(os.RemoveAll(scratch), lock.Unlock()) }
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}

func (l *Local) execute(ctx context.Context, c client.Client, id string, request workflows.Request) ([]workflows.Failure, error) {
	queue := "local-" + rand.Text()
	stages, stopStages := context.WithCancel(ctx)
	defer stopStages()
	w := worker.New(c, queue, worker.Options{
		MaxConcurrentActivityExecutionSize: l.Slots, MaxHeartbeatThrottleInterval: 2 * time.Second,
		BackgroundActivityContext: stages, WorkerStopTimeout: stopTimeout,
		WorkflowPanicPolicy: worker.FailWorkflow, DeadlockDetectionTimeout: time.Minute, // trainings can starve it of the CPU
	})
	w.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunName})
	w.RegisterActivityWithOptions(l.Activities.RunStage, activity.RegisterOptions{Name: activities.RunStageName})
	if err := w.Start(); err != nil {
		return nil, err
	}
	defer w.Stop()

	// Holding the run's lock proves that any workflow of this name has lost its owner.
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}, workflows.RunName, request)
	var failures []workflows.Failure
	if err == nil {
		err = run.Get(ctx, &failures)
	}
	if ctx.Err() != nil {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.TerminateWorkflow(parting, id, "", "interrupted") // else the next owner does
		return nil, context.Cause(ctx)
	}
	return failures, err
}
