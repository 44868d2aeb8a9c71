package cli

import (
	"log/slog"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/device"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

func (a *app) workerCommand() *cobra.Command {
	var w workers.Team
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Compute stages for a team's runs, until told to stop",
		Long: "Compute stages for a team's runs. On SIGTERM or Ctrl-C its trainings save a checkpoint, and go to another worker.\n" +
			"Without TEMPORAL_ADDRESS it joins the embedded server of its home. It logs JSON to standard error.",
		Example: "  TEMPORAL_ADDRESS=temporal:7233 LDFPG_STORE=s3://lab/ldfpg ldfpg worker --device cuda --listen :9090",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			w.Log, w.Steps = slog.New(slog.NewJSONHandler(a.stderr, nil)), a.steps
			if err := resolveWorker(&w); err != nil {
				return err
			}
			if w.Store, err = a.openStore(); err != nil {
				return err
			}
			if err := w.Store.Probe(ctx); err != nil {
				return err
			}
			cluster, closer, err := a.dial(ctx)
			if err != nil {
				return err
			}
			defer closer()
			w.Home, w.CheckDevice = a.home, deviceCheck(w.Device)
			w.Store.Warn = func(message string) { w.Log.Warn(message) }
			return w.Serve(ctx, cluster)
		},
	}
	a.addFlags(cmd)
	addDeviceFlag(cmd, &w.Device)
	cmd.Flags().StringSliceVar(&w.Queues, "queue", nil, "the queues to serve (default cpu, and with a GPU also gpu)")
	cmd.Flags().IntVar(&w.Slots, "slots", max(1, runtime.GOMAXPROCS(0)/2), "stages at once, which share the cores")
	cmd.Flags().BoolVar(&w.AllowCommands, "allow-exec", false, "run exec steps: whoever can submit a run can then run commands as this user")
	cmd.Flags().StringVar(&w.Listen, "listen", "", "`address` for /healthz, /readyz and Prometheus's /metrics")
	return cmd
}

func resolveWorker(w *workers.Team) (err error) {
	choice := w.Device
	if w.Device, err = device.Resolve(choice); err != nil {
		return step.BadInput("%w", err)
	}
	if len(w.Queues) == 0 {
		if w.Queues = []string{plan.CPUQueue}; device.Accelerated(w.Device) {
			w.Queues = append(w.Queues, plan.GPUQueue)
		}
	}
	switch w.Queues = slices.Compact(slices.Sorted(slices.Values(w.Queues))); {
	case w.Slots < 1:
		return step.BadInput("--slots must be at least 1")
	case slices.Contains(w.Queues, plan.GPUQueue) && w.Device == device.CPU:
		return step.BadInput("the queue gpu needs a GPU, and this worker has none; 'ldfpg doctor' says why")
	}
	for _, warning := range deviceWarnings(choice, w.Device) {
		w.Log.Warn(warning)
	}
	return nil
}
