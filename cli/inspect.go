package cli

import (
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
			system, err := c.Open(args[0])
			if err != nil {
				return err
			}
			summary, err := system.Summarise(cmd.Context(), a.scanOf(c, args[1:]))
			if err != nil {
				return err
			}
			return a.print(summary, func(out *table) { out.summary(summary) })
		},
	}
	a.addChoiceFlags(cmd, &c)
	return cmd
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
		t.row(fmt.Sprint("chain ", chain.Number), fmt.Sprintf("%s to %s, %d residues", chain.First, chain.Last, chain.Residues))
	}
	for _, link := range s.CrossLinks {
		t.row("cross-link", link)
	}
	for _, left := range s.LeftOut {
		t.row("left out", fmt.Sprintf("%d atoms of %s: %s", left.Atoms, left.Name, left.Reason))
	}
	if s.Frames > 0 {
		t.row("radius of gyration",
			fmt.Sprintf("%.2f Å in the first frame, %.2f Å in the last", s.FirstFrame.Gyration, s.LastFrame.Gyration))
	}
}
