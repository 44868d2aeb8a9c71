package cli

import (
	"context"
	"log/slog"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/step"
)

func (a *app) workerCommand() *cobra.Command {
	var options engine.WorkerOptions
	var deviceChoice string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Compute stages for a team's runs, until told to stop",
		Long: "Compute stages for a team's runs. " +
			"On SIGTERM or Ctrl-C its trainings save a checkpoint, and go to another worker.\n" +
			"Without TEMPORAL_ADDRESS it joins the embedded server of its home. It logs JSON to standard error.",
		Example: examples(
			"TEMPORAL_ADDRESS=temporal:7233 LDFPG_STORE=s3://lab/ldfpg ldfpg worker --device cuda --listen :9090"),
		Args: cobra.NoArgs,
		PreRun: func(*cobra.Command, []string) {
			// All that a worker says goes to its log, so that every line is JSON.
			options.Log = slog.New(slog.NewJSONHandler(a.stderr, nil))
			a.observe = func(e event.Event) { options.Log.Warn(e.Message) }
		},
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			name, err := a.resolveDevice(deviceChoice)
			if err != nil {
				return err
			}
			options.Device = engineDevice(name)
			options.Queues, err = workerQueues(options.Queues, options.Device)
			if err != nil {
				return err
			}
			if options.Slots < 1 {
				return step.BadInput("--slots must be at least 1")
			}
			return e.Work(ctx, options)
		}),
	}
	a.addPlaceFlags(cmd)
	addDeviceFlag(cmd, &deviceChoice)
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Queues, "queue", nil, "the queues to serve (default cpu, and with a GPU also gpu)")
	flags.IntVar(&options.Slots, "slots", max(1, runtime.GOMAXPROCS(0)/2), "stages at once, which share the cores")
	flags.BoolVar(&options.AllowCommands, "allow-exec", false,
		"run exec steps: whoever can submit a run can then run commands as this user")
	flags.StringVar(&options.Listen, "listen", "", "`address` for /healthz, /readyz and Prometheus's /metrics")
	return cmd
}

// workerQueues returns the queues that were given, each once, or else those that suit the device.
func workerQueues(given []string, device engine.DeviceInfo) ([]string, error) {
	switch {
	case len(given) == 0 && device.IsGPU:
		return []string{plan.CPUQueue, plan.GPUQueue}, nil
	case len(given) == 0:
		return []string{plan.CPUQueue}, nil
	case slices.Contains(given, plan.GPUQueue) && !device.IsGPU:
		return nil, step.BadInput("the queue gpu needs a GPU, and this worker has none; 'ldfpg doctor' says why")
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), nil
}
