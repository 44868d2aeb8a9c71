package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/md"
)

func (a *app) inspectCommand() *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:     "inspect TOPOLOGY [TRAJECTORY...]",
		Short:   "Check MD files, and show what would be trained on",
		Example: "  ldfpg inspect topology.pdb run*.xtc",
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
	return a.print(summary, func(out *table) { out.summary(summary) })
}

func (t *table) summary(s *md.Summary) {
	if s.Frames == 0 {
		t.row("frames", "none, as the topology has no coordinates; give a trajectory after it")
	} else {
		t.row("frames", fmt.Sprintf("%d, of which %d would be held out", s.Frames, s.HeldOutFrames))
		t.row("runs", len(s.Runs))
	}
	t.row("atoms", s.Atoms)
	t.row("protein", fmt.Sprintf("%d residues, %d heavy atoms", s.ProteinResidues, s.ProteinHeavyAtoms))
	for _, chain := range s.Chains {
		extent := fmt.Sprintf("%s to %s, %d residues", chain.First, chain.Last, chain.Residues)
		t.row(fmt.Sprint("chain ", chain.Number), extent)
	}
	for _, link := range s.CrossLinks {
		t.row("cross-link", link)
	}
	for _, left := range s.LeftOut {
		t.row("left out", fmt.Sprintf("%d atoms of %s: %s", left.Atoms, left.Name, left.Reason))
	}
	if s.Frames > 0 {
		first, last := s.FirstFrame.Gyration, s.LastFrame.Gyration
		t.row("radius of gyration", fmt.Sprintf("%.2f Å in the first frame, %.2f Å in the last", first, last))
	}
}
