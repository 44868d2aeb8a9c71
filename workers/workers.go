// Package workers sets up Temporal workers: a local run's own, and a team's.
package workers

import (
	"context"
	"crypto/rand"
	"fmt"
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
	a, shared := activities.New(config), newSlots(config.Slots)
	ctx, cancel := context.WithCancel(store.Impatient(ctx)) // each activity decides for itself how long it waits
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
		tuner, err := shared.tuner()
		if err != nil {
			stop()
			return nil, err
		}
		w := worker.New(c, queue, worker.Options{
			Tuner: tuner, OnFatalError: func(cause error) { config.Quit(refusedForGood(cause)) },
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

func refusedForGood(cause error) error {
	return fmt.Errorf("this worker can no longer get work from Temporal: %w; check TEMPORAL_NAMESPACE", cause)
}

// Record stores what workers and people need of a run, and clears its earlier failures so that they are tried again.
// sent says which steps go to workers that cannot read the user's files.
func Record(ctx context.Context, s *store.Store, run store.Run, p *plan.Plan, sent func(*plan.Template) bool) error {
	if err := s.SavePlan(ctx, run.Plan, p); err != nil {
		return err
	}
	if err := s.Restart(ctx, run.ID); err != nil {
		return err
	}
	run.State = store.Running
	run.Submitted, run.Ended = time.Now().UTC(), time.Time{}
	if err := s.SaveRun(ctx, run); err != nil {
		return err
	}
	// From here on gc keeps what the run needs, so a file that is in the store already need not be sent again.
	if err := s.AwaitGC(ctx); err != nil {
		return err
	}
	for _, f := range p.UserFiles(sent) {
		if err := s.SendInput(ctx, f); err != nil {
			parting, cancel := store.Parting(ctx, time.Second)
			defer cancel()
			_ = s.EndRun(parting, run.ID, store.Interrupted) // a run that no one drives shows as that anyway
			return err
		}
	}
	return nil
}

func start(ctx context.Context, c client.Client, run store.Run, queue string, conflict enums.WorkflowIdConflictPolicy, request workflows.Request) (client.WorkflowRun, error) {
	request.Epoch, request.Window = activities.Epoch{Run: run.ID, Plan: run.Plan, Submission: rand.Text()}, min(request.Window, workflows.MaxWindow)
	return c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: run.ID, TaskQueue: queue, WorkflowIDConflictPolicy: conflict}, workflows.RunName, request)
}
