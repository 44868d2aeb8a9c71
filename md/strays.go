package md

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

const (
	// looksPerFrame bounds the work on a solvent with hundreds of amino acids, which are looked at in turn.
	looksPerFrame = 4
	// mostAway is the share of looks in which an amino acid that counts as bound may be away from the protein.
	mostAway = 0.1
)

// strays watches the amino acids that are in no chain, to tell a bound ligand from one that floats in the solvent.
type strays struct {
	lone  []loneResidue
	hosts []int // the heavy atoms of the rest of the protein, chosen or not, in the whole topology
	next  int   // the one to look at
}

type loneResidue struct {
	residue     int
	atoms       []int
	host        int // where in hosts the search starts, which is where it last succeeded
	looks, away int
}

func (c *cursor) findStrays() *strays {
	s := &strays{}
	isLone := map[int]bool{} // by residue of the whole topology
	for _, p := range c.mender.pieces {
		r := c.Heavy.Atoms[p.atoms[0]].Residue
		elsewhere := func(atom int) bool { return c.Heavy.Atoms[atom].Residue != r }
		molecule := c.Heavy.hasBackbone(r) || isCap(c.Heavy.Residues[r].Name)
		whole := len(p.atoms) == c.Heavy.Residues[r].End-c.Heavy.Residues[r].First
		if molecule && whole && !slices.ContainsFunc(p.atoms, elsewhere) {
			s.lone = append(s.lone, loneResidue{residue: r, atoms: p.atoms})
			isLone[c.All.Atoms[c.Kept[p.atoms[0]]].Residue] = true
		}
	}
	if len(s.lone) == 0 || len(s.lone) == len(c.Heavy.Residues) {
		return &strays{}
	}
	slices.SortFunc(s.lone, func(a, b loneResidue) int { return a.residue - b.residue })
	for _, atom := range c.atomsOf(heavyProteinOnly) {
		if !isLone[c.All.Atoms[atom].Residue] {
			s.hosts = append(s.hosts, atom)
		}
	}
	return s
}

func (s *strays) watch(heavy, stored *Frame, saved *part) {
	for range min(looksPerFrame, len(s.lone)) {
		lone := &s.lone[s.next]
		s.next = (s.next + 1) % len(s.lone)
		lone.looks++
		if !s.nearHost(lone, heavy, stored, saved) {
			lone.away++
		}
	}
}

func (s *strays) nearHost(lone *loneResidue, heavy, stored *Frame, saved *part) bool {
	images := stored.Cell.lattice()
	for range s.hosts {
		host := geom.At(stored.XYZ, saved.position(s.hosts[lone.host]))
		for _, atom := range lone.atoms {
			if images.between(host, geom.At(heavy.XYZ, atom)) < nearDistance {
				return true
			}
		}
		lone.host = (lone.host + 1) % len(s.hosts)
	}
	return false
}

// judgeStrays refuses amino acids of the solvent, which would be modelled as chains of the protein.
func (c *cursor) judgeStrays() error {
	if c.strays == nil {
		return nil
	}
	all := c.strays.lone
	at := slices.IndexFunc(all, func(l loneResidue) bool { return float64(l.away) > mostAway*float64(l.looks) })
	if at < 0 {
		return nil
	}
	inChain := slices.Repeat([]bool{true}, len(c.Heavy.Residues))
	for _, lone := range all {
		inChain[lone.residue] = false
	}
	stray := all[at]
	return fault(c.Path, "%s is bonded to no chain, and is away from the protein in %d%% of the frames, so it is "+
		"part of the solvent (residues in no chain: %d); %s", c.Heavy.Residues[stray.residue],
		100*stray.away/stray.looks, len(all), c.keepOnly("the chains", func(r int) bool { return inChain[r] }))
}
