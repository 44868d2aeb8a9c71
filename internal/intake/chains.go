package intake

import (
	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/intake/selection"
)

// chainNumbers returns the number of each residue's chain, counted from 1. It lets users choose
// among chains that a file does not name.
func chainNumbers(t *chemistry.Topology) []int {
	numbers := make([]int, len(t.Residues))
	chain := 0
	for r := range numbers {
		if startsChain(t, r) {
			chain++
		}
		numbers[r] = chain
	}
	return numbers
}

// startsChain goes by names and numbers alone, since some topologies have no coordinates.
func startsChain(t *chemistry.Topology, residue int) bool {
	if residue == 0 || isCTerminus(t, residue-1) {
		return true
	}
	before, this := t.Residues[residue-1], t.Residues[residue]
	renamed := this.Chain != before.Chain || this.Segment != before.Segment
	return renamed || selection.Number(this) < selection.Number(before)
}

// isCTerminus reports whether a residue has a carboxylate's second oxygen, or is an amide cap.
func isCTerminus(t *chemistry.Topology, residue int) bool {
	// O2 counts only in place of O, because a modified residue may have both.
	namedO2 := t.Has(residue, "O2") && !t.Has(residue, "O")
	amideCap := chemistry.IsCap(t.Residues[residue].Name) && t.Has(residue, "N")
	return t.Has(residue, "OXT", "OT2", "OC2") || namedO2 || amideCap
}

// EndsChain reports whether a kept residue is the last kept one of its numbered chain.
func (s *System) EndsChain(residue int) bool { return s.choosable().EndsChain(residue) }
