package cli

import (
	"context"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/workers"
)

// follow shows a cluster's run from what its workers write to the store.
func (e *execution) follow(ctx context.Context, display *progress) error {
	ended := make(chan error, 1)
	go func() { ended <- e.cluster.Await(ctx, e.record.ID) }()
	scan, shown := e.plan.In(e.store), map[string]string{}
	said, trouble := map[string]bool{}, ""
	once := func(message string) {
		if !said[message] {
			said[message] = true
			display.line(message)
		}
	}
	for wait := time.Second; ; {
		select {
		case err := <-ended:
			return err
		case <-time.After(wait):
		}
		start := time.Now()
		status, err := scan.Status(ctx, e.record.ID, true)
		if err != nil {
			continue // the run does not depend on being watched
		}
		wait = min(max(time.Second, 20*time.Since(start)), 30*time.Second)
		e.showChanges(display, status, shown)
		for _, p := range status.HandedBack {
			once(p.Name + " was handed back: " + p.Trouble)
		}
		queues := unserved(ctx, e.cluster, status)
		for _, queue := range queues {
			once(workers.Unserved(queue))
		}
		running := e.record
		running.State = store.Running
		now := workers.Assess(ctx, e.store, running, e.cluster).Trouble
		explained := len(status.HandedBack) > 0 || len(queues) > 0
		if now != "" && trouble == "" && !explained {
			display.line("waiting: " + now)
		}
		trouble = now
	}
}

func (e *execution) showChanges(display *progress, status plan.Status, shown map[string]string) {
	kinds := map[string]activities.EventKind{
		store.Running: activities.Started, store.Done: activities.Finished, store.Failed: activities.Failed, store.Pending: activities.Stopped,
	}
	for _, stage := range status.Stages() {
		if shown[stage.Key] != stage.State && !e.cached[stage.Key] {
			shown[stage.Key] = stage.State
			display.observe(activities.Event{Kind: kinds[stage.State], Key: stage.Key, Name: stage.Stage.Name, Message: stage.Error})
		}
	}
	for _, p := range status.Running {
		display.observe(activities.Event{Kind: activities.Advanced, Key: p.Key, Name: p.Name, Done: p.Done, Total: p.Total, Loss: p.Loss})
	}
}

// unserved returns the queues on which a stage waits for a worker that is not there.
func unserved(ctx context.Context, cluster *workers.Cluster, status plan.Status) []string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return slices.DeleteFunc(status.WaitingQueues(), func(queue string) bool {
		served, err := cluster.Served(ctx, queue)
		return served || err != nil
	})
}
