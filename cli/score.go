package cli

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/md"
)

type scoreOptions struct {
	choice
	top, genTop string
	ref, gen    []string
	paper       bool
}

func (a *app) scoreCommand() *cobra.Command {
	var o scoreOptions
	cmd := &cobra.Command{
		Use:     "score --top FILE --ref FILE... --gen FILE...",
		Short:   "Score any tool's ensemble against MD",
		Example: "  ldfpg score --top topology.pdb --ref run*.xtc --gen results/ensemble.xtc --gen-top results/topology.pdb",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.score(cmd.Context(), o) },
	}
	cmd.Flags().StringVar(&o.top, "top", "", "topology `file` of the MD")
	cmd.Flags().StringArrayVar(&o.ref, "ref", nil, "the MD's trajectory `files`")
	cmd.Flags().StringArrayVar(&o.gen, "gen", nil, "the `files` of the ensemble to score")
	cmd.Flags().StringVar(&o.genTop, "gen-top", "", "topology `file` of that ensemble, if it names no atoms itself and they are not those of --top")
	cmd.Flags().BoolVar(&o.paper, "paper", false, "add lDDT and TM-score to the first MD frame")
	a.addChoiceFlags(cmd, &o.choice)
	require(cmd, "top", "ref", "gen")
	return cmd
}

func (a *app) score(ctx context.Context, o scoreOptions) error {
	system, err := o.Open(o.top)
	if err != nil {
		return err
	}
	// The frames are read several times over, and need not fit in memory.
	scratch, err := os.MkdirTemp("", "ldfpg-score-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	scan := a.scanOf(o.choice, o.ref)
	scan.ByName = true
	d, err := md.Prepare(ctx, system, scan, scratch, func(int) {})
	if err != nil {
		return err
	}
	generated := &metrics.Sample{Part: o.Selection}
	for _, path := range o.gen {
		topology := cmp.Or(o.genTop, o.top)
		if md.NamesAtoms(path) {
			topology = path
		}
		if err := generated.Read(ctx, d.Protein, topology, path); err != nil {
			return err
		}
	}
	figures, err := metrics.Score(ctx, d, generated)
	if err != nil {
		return err
	}
	shown := metrics.Definitions
	if o.paper {
		more, err := metrics.NewPaper(d).Ensembles(ctx, generated)
		if err != nil {
			return err
		}
		figures.Add("", more)
		shown = slices.Concat(shown, metrics.PaperDefinitions)
	}
	return a.print(figures, func(out *table) { out.scores(figures, shown) })
}
