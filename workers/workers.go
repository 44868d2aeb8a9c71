// Package workers sets up Temporal workers: a local run's own, and a team's.
package workers

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/workflows"
)

const (
	// stopTimeout is how long a stopping worker waits for its stages' last checkpoints.
	stopTimeout = 8 * time.Second
	// UsualSilence is how long a worker may go unheard before its stage goes to another.
	UsualSilence = 30 * time.Second
)

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// serve starts workers for stages on some queues and, if one is named, for workflows on another.
// When ctx ends, or stop is called, stages save a checkpoint and return.
func serve(ctx context.Context, c client.Client, config activities.Config, workflowQueue string, stageQueues ...string) (stop func(), err error) {
	config.Cores = max(1, runtime.GOMAXPROCS(0)/config.Slots)
	a := activities.New(config)
	ctx, cancel := context.WithCancel(ctx)
	var started []worker.Worker
	stop = func() {
		var all sync.WaitGroup
		for _, w := range started {
			all.Go(w.Stop)
		}
		cancel()
		all.Wait()
	}
	for i, queue := range append(stageQueues, workflowQueue) {
		drives, computes := queue == workflowQueue, i < len(stageQueues)
		if queue == "" || !computes && len(stageQueues) > 0 && stageQueues[0] == queue {
			continue
		}
		w := worker.New(c, queue, worker.Options{
			MaxConcurrentActivityExecutionSize: config.Slots, MaxHeartbeatThrottleInterval: time.Second,
			BackgroundActivityContext: ctx, WorkerStopTimeout: stopTimeout,
			DisableWorkflowWorker: !drives, LocalActivityWorkerOnly: !computes,
			StickyScheduleToStartTimeout: 2 * time.Second,
			WorkflowPanicPolicy:          worker.FailWorkflow, DeadlockDetectionTimeout: time.Minute, // trainings can starve it of the CPU
		})
		if drives {
			w.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunName})
		}
		w.RegisterActivityWithOptions(a.RunStage, activity.RegisterOptions{Name: activities.RunStageName})
		w.RegisterActivityWithOptions(a.Advance, activity.RegisterOptions{Name: activities.AdvanceName})
		w.RegisterActivityWithOptions(a.End, activity.RegisterOptions{Name: activities.EndName})
		if err := w.Start(); err != nil {
			stop()
			return nil, err
		}
		started = append(started, w)
	}
	return stop, nil
}

// Record stores what workers and people need of a run, and clears its earlier failures so that they are tried again.
// sent says which steps go to workers that cannot read the user's files.
func Record(ctx context.Context, s *store.Store, run store.Run, p *plan.Plan, sent func(*plan.Template) bool) error {
	for _, f := range p.UserFiles(sent) {
		if err := s.SendInput(ctx, f); err != nil {
			return err
		}
	}
	if err := errors.Join(s.SavePlan(ctx, run.Plan, p), s.Restart(ctx, run.ID)); err != nil {
		return err
	}
	run.State, run.Submitted, run.Ended = store.Running, time.Now().UTC(), time.Time{}
	return s.SaveRun(ctx, run)
}

// State returns a run's state. One that is recorded as running is interrupted if its owner, or the
// cluster, is known to have lost it. The cluster may be nil.
func State(ctx context.Context, run store.Run, cluster *Cluster) string {
	alive, known := true, false
	switch {
	case run.State != store.Running:
	case run.Cluster == "":
		alive, known = Local{run}.Alive()
	case cluster != nil:
		var err error
		alive, err = cluster.Alive(ctx, run.ID)
		known = err == nil
	}
	if known && !alive {
		return store.Interrupted
	}
	return run.State
}

func start(ctx context.Context, c client.Client, run store.Run, queue string, conflict enums.WorkflowIdConflictPolicy, request workflows.Request) (client.WorkflowRun, error) {
	request.Epoch, request.Window = activities.Epoch{Run: run.ID, Plan: run.Plan, Submission: rand.Text()}, min(request.Window, workflows.MaxWindow)
	return c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: run.ID, TaskQueue: queue, WorkflowIDConflictPolicy: conflict}, workflows.RunName, request)
}
