package show

import (
	"fmt"

	"github.com/ldfpg/ldfpg/md"
)

// Summary shows what of some MD would be trained on.
func (t *Table) Summary(s *md.Summary) {
	if s.Frames == 0 {
		t.Row("frames", "none, as the topology has no coordinates; give a trajectory after it")
	} else {
		t.Row("frames", fmt.Sprintf("%d, of which %d would be held out", s.Frames, s.HeldOutFrames))
		t.Row("runs", len(s.Runs))
	}
	t.Row("atoms", s.Atoms)
	t.Row("protein", fmt.Sprintf("%d residues, %d heavy atoms", s.ProteinResidues, s.ProteinHeavyAtoms))
	for _, chain := range s.Chains {
		extent := fmt.Sprintf("%s to %s, %d residues", chain.First, chain.Last, chain.Residues)
		t.Row(fmt.Sprint("chain ", chain.Number), extent)
	}
	for _, link := range s.CrossLinks {
		t.Row("cross-link", link)
	}
	for _, left := range s.LeftOut {
		t.Row("left out", fmt.Sprintf("%d atoms of %s: %s", left.Atoms, left.Name, left.Reason))
	}
	if s.Frames > 0 {
		first, last := s.FirstFrame.Gyration, s.LastFrame.Gyration
		t.Row("radius of gyration", fmt.Sprintf("%.2f Å in the first frame, %.2f Å in the last", first, last))
	}
}
