package workers

import (
	"context"
	"log/slog"
	"slices"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/recurring"
)

// Team is a worker that serves anyone's runs.
type Team struct {
	// Config needs no Observe: the worker's events go to its log and its metrics.
	activities.Config
	Queues []string
	// Listen is the address of the health and metrics endpoints. Empty means none.
	Listen string
	Log    *slog.Logger
}

// Serve works until ctx ends. Then its stages save a checkpoint, and go back to their queues.
func (c *Cluster) Serve(ctx context.Context, team Team) error {
	monitoring := newMonitoring(team.Log, team.Slots)
	team.Observe = monitoring.observe
	stop, err := c.serve(ctx, team.Config, team.queues())
	if err != nil {
		return err
	}
	defer stop()

	listening := ""
	if team.Listen != "" {
		endpoints, err := listen(team.Listen, c.endpoints(ctx, monitoring.registry))
		if err != nil {
			return err
		}
		defer endpoints.close()
		listening = endpoints.address
	}
	team.Log.Info("worker ready",
		"temporal", c.Address,
		"store", team.Store.Location,
		"queues", team.Queues,
		"slots", team.Slots,
		"device", team.Device,
		"allow_exec", team.AllowCommands,
		"listen", listening,
	)
	recurring.Monitor(ctx, c.Check, func(fault error) {
		if fault == nil {
			team.Log.Info("worker is in contact again")
		} else {
			team.Log.Error("worker has lost contact", "cause", fault.Error())
		}
	})
	team.Log.Info("worker stopping")
	return nil
}

// queues leaves a worker that serves only a queue of its own out of driving other people's runs.
func (t Team) queues() queues {
	served := queues{stages: t.Queues}
	if slices.Contains(t.Queues, plan.CPUQueue) || slices.Contains(t.Queues, plan.GPUQueue) {
		served.workflows = WorkflowQueue
	}
	return served
}
