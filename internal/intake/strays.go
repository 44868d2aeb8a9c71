package intake

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// mostAway is the fraction of its checks in which a bound amino acid may be away from the protein.
const mostAway = 0.1

// watchLoneResidues starts to watch the amino acids that are in no chain, to tell a bound ligand
// from a stray that floats in the solvent. Their host is the rest of the protein, chosen or not.
func (c *cursor) watchLoneResidues() periodic.Watch {
	var watch periodic.Watch
	isLone := map[int]bool{} // by residue of the whole topology
	for _, piece := range c.mender.Pieces() {
		if c.isLoneResidue(piece.Atoms) {
			watch.Guests = append(watch.Guests, periodic.Guest{Atoms: piece.Atoms})
			isLone[c.residueInAll(piece.Atoms[0])] = true
		}
	}
	// If only lone residues are kept, they are what the user wants to model.
	if len(watch.Guests) == 0 || len(watch.Guests) == len(c.Heavy.Residues) {
		return periodic.Watch{}
	}
	slices.SortFunc(watch.Guests, func(a, b periodic.Guest) int { return a.Atoms[0] - b.Atoms[0] })
	for _, atom := range c.atomsOf(heavyProteinOnly) {
		if !isLone[c.All.Atoms[atom].Residue] {
			watch.Host = append(watch.Host, atom)
		}
	}
	return watch
}

// isLoneResidue reports whether some kept atoms are all of one amino acid or cap, and nothing more.
func (s *System) isLoneResidue(atoms []int) bool {
	r := s.Heavy.Atoms[atoms[0]].Residue
	residue := s.Heavy.Residues[r]
	if !s.Heavy.HasBackbone(r) && !chemistry.IsCap(residue.Name) {
		return false
	}
	elsewhere := func(atom int) bool { return s.Heavy.Atoms[atom].Residue != r }
	return len(atoms) == residue.End-residue.First && !slices.ContainsFunc(atoms, elsewhere)
}

func isStray(guest periodic.Guest) bool {
	return float64(guest.Away) > mostAway*float64(guest.Checks)
}

// judgeStrays refuses amino acids of the solvent, which would be modelled as chains of the protein.
func (c *cursor) judgeStrays() error {
	lone := c.strays.Guests
	first := slices.IndexFunc(lone, isStray)
	if first < 0 {
		return nil
	}
	residueOf := func(guest periodic.Guest) int { return c.Heavy.Atoms[guest.Atoms[0]].Residue }
	isLone := make([]bool, len(c.Heavy.Residues))
	for _, guest := range lone {
		isLone[residueOf(guest)] = true
	}
	remedy := c.keepOnly("the chains", func(r int) bool { return !isLone[r] })

	stray := lone[first]
	percentAway := 100 * stray.Away / stray.Checks
	return formats.Fault(c.Path, "%s is bonded to no chain, and is away from the protein in %d%% "+
		"of the frames, so it is part of the solvent (residues in no chain: %d); %s",
		c.Heavy.Residues[residueOf(stray)], percentAway, len(lone), remedy)
}
