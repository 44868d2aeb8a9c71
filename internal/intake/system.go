// Package intake takes in a simulation. It chooses the atoms to keep from a topology, reads them
// from trajectories, and makes them whole. It refuses input that would give a wrong ensemble, with
// the cause and a remedy.
//
// A cursor is one pass through the trajectories. Each check that it makes has a file of its own.
// The checks are tested through package md, in the way that users meet them.
package intake

import (
	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// Limits on what is taken in.
const (
	MaxKeptAtoms = 500_000
	MaxFrames    = 50_000_000 // over all trajectories
)

// System is a topology file and the atoms that are kept of it.
type System struct {
	Path string
	All  *chemistry.Topology // every atom of the file
	// Heavy is the kept atoms, in file order. Visit may correct their elements.
	Heavy  *chemistry.Topology
	Kept   []int // the position in All of each of those
	Steady []int // the atoms of Heavy that frames are superposed on

	// These have an entry for each residue of Heavy.
	Chains []int // the number of its chain in the whole protein
	Ranges []int // the chosen range of residues that it is in, or -1 if none were chosen
}

// Open reads a topology, and keeps the heavy atoms of the selected part of its protein.
func Open(path string, selected Selection) (*System, error) {
	listing, err := formats.ReadTopology(path)
	if err != nil {
		return nil, err
	}
	all := (*chemistry.Topology)(listing)
	if !hasAnyBackbone(all) {
		return nil, formats.Fault(path, "holds no protein: none of its %d residues has the backbone "+
			"atoms N, CA and C; give an all-atom topology of the protein", len(all.Residues))
	}
	system, err := wholeProtein(path, all).choose(selected)
	if err != nil {
		return nil, &formats.FileError{Path: path, Err: err}
	}
	if len(system.Kept) > MaxKeptAtoms {
		return nil, formats.Fault(path, "its protein has %d heavy atoms, and the limit is %d; "+
			"keep fewer with --chains", len(system.Kept), MaxKeptAtoms)
	}
	return system, nil
}

func hasAnyBackbone(t *chemistry.Topology) bool {
	for r := range t.Residues {
		if t.HasBackbone(r) {
			return true
		}
	}
	return false
}

// wholeProtein returns the system that keeps every heavy atom of a topology's protein.
func wholeProtein(path string, all *chemistry.Topology) *System {
	s := &System{Path: path, All: all, Heavy: &chemistry.Topology{}}
	for r, residue := range all.Residues {
		if !all.IsProtein(r) {
			continue
		}
		for _, i := range all.HeavyAtoms(r) {
			atom := codec.Atom{Name: all.Atoms[i].Name, Element: all.HeavyElement(i)}
			s.keep(i, atom, residue)
		}
	}
	s.Chains = chainNumbers(s.Heavy)
	return s
}

// keep adds the atom at a position in All to the kept ones.
func (s *System) keep(position int, atom codec.Atom, residue codec.Residue) {
	(*codec.Topology)(s.Heavy).Add(atom, residue)
	s.Kept = append(s.Kept, position)
}

// residueInAll returns the residue of a kept atom in the whole topology.
func (s *System) residueInAll(kept int) int { return s.All.Atoms[s.Kept[kept]].Residue }
