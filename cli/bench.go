package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/bench"
)

func (a *app) benchCommand() *cobra.Command {
	var deviceChoice string
	var seconds float64
	cmd := &cobra.Command{
		Use:     "bench",
		Short:   "Time one step of each of the paper's models, at the size of its receptor",
		Example: examples("ldfpg bench --device cpu --json"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			device, err := a.resolveDevice(deviceChoice)
			if err != nil {
				return err
			}
			each := time.Duration(seconds * float64(time.Second))
			announce := func(name string) { a.observe.Note("timing " + name + " on " + device) }
			timings, err := bench.Run(cmd.Context(), device, each, announce)
			if err != nil {
				return err
			}
			return a.printTimings(timings)
		},
	}
	addDeviceFlag(cmd, &deviceChoice)
	cmd.Flags().Float64Var(&seconds, "seconds", 3, "time spent on each case")
	return cmd
}

func (a *app) printTimings(timings []bench.Timing) error {
	byName := map[string]float64{}
	for _, timing := range timings {
		byName[timing.Name] = timing.Milliseconds
	}
	return a.print(byName, func(out *show.Table) {
		for _, timing := range timings {
			out.Row(timing.Name, fmt.Sprintf("%.2f ms", timing.Milliseconds))
		}
	})
}
