package md

import "slices"

// part is the atoms of a topology that a trajectory holds: all, or what is left without the solvent.
type part struct {
	size  int
	atoms []int // their positions in the topology, rising; nil if it is all of them
	kept  []int // the position in the trajectory of each of the system's kept atoms
}

// position returns where the trajectory has an atom of the topology, or -1.
func (p *part) position(atom int) int {
	if p.atoms == nil {
		return atom
	}
	at, found := slices.BinarySearch(p.atoms, atom)
	if !found {
		return -1
	}
	return at
}

// subset is a choice of atoms that simulations are commonly saved with. Each holds the ones before it,
// so two of the same size are the same atoms.
type subset int

const (
	heavyProteinOnly subset = iota
	proteinOnly
	withoutWaterAndIons
	withoutWater
	everything
)

// partOfSize returns the part of the topology that has so many atoms, or nil if there is none.
func (s *System) partOfSize(size int) *part {
	if size == len(s.All.Atoms) {
		return &part{size: size, kept: s.Kept}
	}
	for set := range everything {
		p := &part{size: size, atoms: s.atomsOf(set)}
		if len(p.atoms) != size {
			continue
		}
		for _, atom := range s.Kept {
			p.kept = append(p.kept, p.position(atom))
		}
		return p
	}
	return nil
}

func (s *System) atomsOf(set subset) []int {
	var atoms []int
	for r, residue := range s.All.Residues {
		smallest := s.All.smallestSubset(r)
		for i := residue.First; i < residue.End; i++ {
			heavyProtein := smallest == proteinOnly && heavyElement(s.All.Atoms[i]) != ""
			if smallest <= set || heavyProtein {
				atoms = append(atoms, i)
			}
		}
	}
	return atoms
}

// smallestSubset returns the first subset that has all of a residue. Water goes by its shape, as it has many names.
func (t *Topology) smallestSubset(r int) subset {
	residue := t.Residues[r]
	switch {
	case t.isProtein(r):
		return proteinOnly
	case len(t.heavyAtoms(r)) > 1:
		return withoutWaterAndIons
	case residue.End-residue.First == 1:
		return withoutWater
	}
	return everything
}

func (t *Topology) heavyAtoms(r int) []int {
	var atoms []int
	for i := t.Residues[r].First; i < t.Residues[r].End; i++ {
		if heavyElement(t.Atoms[i]) != "" {
			atoms = append(atoms, i)
		}
	}
	return atoms
}
