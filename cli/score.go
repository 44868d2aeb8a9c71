package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/metrics"
)

type scoreOptions struct {
	choice
	topology         string
	trajectories     []string
	ensemble         []string
	ensembleTopology string
	paper            bool
}

func (a *app) scoreCommand() *cobra.Command {
	var o scoreOptions
	cmd := &cobra.Command{
		Use:   "score --top FILE --ref FILE... --gen FILE...",
		Short: "Score any tool's ensemble against MD",
		Example: examples("ldfpg score --top topology.pdb --ref run*.xtc " +
			"--gen results/ensemble.xtc --gen-top results/topology.pdb"),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.score(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.topology, "top", "", "topology `file` of the MD")
	flags.StringArrayVar(&o.trajectories, "ref", nil, "the MD's trajectory `files`")
	flags.StringArrayVar(&o.ensemble, "gen", nil, "the `files` of the ensemble to score")
	flags.StringVar(&o.ensembleTopology, "gen-top", "",
		"topology `file` of that ensemble, if it names no atoms itself and they are not those of --top")
	flags.BoolVar(&o.paper, "paper", false, "add lDDT and TM-score to the first MD frame")
	a.addChoiceFlags(cmd, &o.choice)
	require(cmd, "top", "ref", "gen")
	return cmd
}

func (a *app) score(ctx context.Context, o scoreOptions) error {
	files := metrics.Files{
		Topology:         o.topology,
		Part:             o.Selection,
		Frames:           o.framesOf(o.trajectories, a.warn),
		Ensemble:         o.ensemble,
		EnsembleTopology: o.ensembleTopology,
	}
	figures, err := metrics.ScoreFiles(ctx, files, o.paper)
	if err != nil {
		return err
	}
	shown := metrics.Definitions
	if o.paper {
		shown = slices.Concat(shown, metrics.PaperDefinitions)
	}
	return a.print(figures, func(out *show.Table) { out.Scores(figures, shown) })
}
