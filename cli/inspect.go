package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
)

func (a *app) inspectCommand() *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:     "inspect TOPOLOGY [TRAJECTORY...]",
		Short:   "Check MD files, and show what would be trained on",
		Example: examples("ldfpg inspect topology.pdb run*.xtc"),
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inspect(cmd.Context(), c, args[0], args[1:])
		},
	}
	a.addChoiceFlags(cmd, &c)
	return cmd
}

func (a *app) inspect(ctx context.Context, c choice, topology string, trajectories []string) error {
	system, err := c.Open(topology)
	if err != nil {
		return err
	}
	summary, err := system.Summarise(ctx, c.framesOf(trajectories, a.warn))
	if err != nil {
		return err
	}
	return a.print(summary, func(out *show.Table) { out.Summary(summary) })
}
