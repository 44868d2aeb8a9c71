package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/bench"
)

func (a *app) benchCommand() *cobra.Command {
	var choice string
	var seconds float64
	cmd := &cobra.Command{
		Use:     "bench",
		Short:   "Time one step of each of the paper's models, at the size of its receptor",
		Example: "  ldfpg bench --device cpu --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			device, err := a.resolveDevice(choice)
			if err != nil {
				return err
			}
			results, err := bench.Run(cmd.Context(), device, time.Duration(seconds*float64(time.Second)), func(name string) {
				fmt.Fprintln(a.stderr, "timing", name, "on", device)
			})
			if err != nil {
				return err
			}
			return a.print(results, func(out *table) {
				for _, name := range bench.Cases {
					out.row(name, fmt.Sprintf("%.2f ms", results[name]))
				}
			})
		},
	}
	addDeviceFlag(cmd, &choice)
	cmd.Flags().Float64Var(&seconds, "seconds", 3, "time spent on each case")
	return cmd
}
