// Package workers is the engine's way to Temporal. It connects to a team's cluster or to the embedded server,
// starts and watches workflows there, and serves their queues.
package workers

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/workflows"
)

// stopTimeout is how long a stopping worker waits for its stages' last checkpoints.
const stopTimeout = 8 * time.Second

// queues says which task queues a process serves.
type queues struct {
	stages []string
	// workflows is empty for a process that drives no runs. It may also be one of the stages' queues.
	workflows string
}

func (q queues) all() []string {
	if q.workflows == "" || slices.Contains(q.stages, q.workflows) {
		return q.stages
	}
	return append(slices.Clone(q.stages), q.workflows)
}

// serve starts a Temporal worker for each queue. They share the process's slots. When ctx ends, or stop is called,
// their stages save a checkpoint and return.
func (c *Cluster) serve(ctx context.Context, config activities.Config, served queues) (stop func(), err error) {
	config.Cores = max(1, runtime.GOMAXPROCS(0)/config.Slots)
	all := activities.New(config)
	slots := newSlots(config.Slots)
	// Each activity decides for itself how long it waits for the store.
	ctx, cancel := context.WithCancel(bucket.Impatient(ctx))
	var started []worker.Worker
	stop = func() {
		var stopping sync.WaitGroup
		for _, w := range started {
			stopping.Go(w.Stop)
		}
		cancel()
		stopping.Wait()
	}
	for _, queue := range served.all() {
		tuner, err := slots.tuner()
		if err != nil {
			stop()
			return nil, err
		}
		w := worker.New(c.client, queue, worker.Options{
			Tuner:                     tuner,
			DisableWorkflowWorker:     queue != served.workflows,
			LocalActivityWorkerOnly:   !slices.Contains(served.stages, queue),
			BackgroundActivityContext: ctx,
			WorkerStopTimeout:         stopTimeout,
			OnFatalError:              func(cause error) { config.Quit(refusedForGood(cause)) },

			StickyScheduleToStartTimeout: 2 * time.Second,
			WorkflowPanicPolicy:          worker.FailWorkflow,
			DeadlockDetectionTimeout:     time.Minute, // trainings can starve a workflow of the CPU
		})
		if queue == served.workflows {
			w.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunName})
		}
		w.RegisterActivityWithOptions(all.RunStage, activity.RegisterOptions{Name: activities.RunStageName})
		w.RegisterActivityWithOptions(all.Advance, activity.RegisterOptions{Name: activities.AdvanceName})
		w.RegisterActivityWithOptions(all.End, activity.RegisterOptions{Name: activities.EndName})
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
