package intake

import "slices"

// part is the atoms of a topology that a trajectory holds: all, or what is left without a solvent.
type part struct {
	size  int
	atoms []int // their positions in the topology, rising; nil if it is all of them
	kept  []int // the position in the trajectory of each of the system's kept atoms
}

func (p *part) isEverything() bool { return p.atoms == nil }

// has reports whether the trajectory holds an atom of the topology.
func (p *part) has(atom int) bool { return p.position(atom) >= 0 }

// position returns where the trajectory has an atom of the topology, or -1.
func (p *part) position(atom int) int {
	if p.isEverything() {
		return atom
	}
	position, found := slices.BinarySearch(p.atoms, atom)
	if !found {
		return -1
	}
	return position
}

// partOfSize returns the part of the topology that has so many atoms, or nil if there is none.
func (s *System) partOfSize(size int) *part {
	if size == len(s.All.Atoms) {
		return &part{size: size, kept: s.Kept}
	}
	for set := heavyProteinOnly; set < everything; set++ {
		atoms := s.atomsOf(set)
		if len(atoms) != size {
			continue
		}
		p := &part{size: size, atoms: atoms}
		for _, atom := range s.Kept {
			p.kept = append(p.kept, p.position(atom))
		}
		return p
	}
	return nil
}

// subset is a choice of atoms that simulations are commonly saved with. Each holds the ones before
// it, so two of the same size are the same atoms.
type subset int

const (
	heavyProteinOnly subset = iota
	proteinOnly
	withoutWaterAndIons
	withoutWater
	everything
)

func (s *System) atomsOf(set subset) []int {
	var atoms []int
	for r, residue := range s.All.Residues {
		smallest := s.smallestSubset(r)
		for i := residue.First; i < residue.End; i++ {
			heavyProtein := smallest == proteinOnly && s.All.IsHeavy(i)
			if smallest <= set || heavyProtein {
				atoms = append(atoms, i)
			}
		}
	}
	return atoms
}

// smallestSubset returns the first subset that has all of a residue. Water has many names, so it is
// known by having several atoms, of which at most one is heavy.
func (s *System) smallestSubset(r int) subset {
	isIon := s.All.Residues[r].End-s.All.Residues[r].First == 1
	switch {
	case s.All.IsProtein(r):
		return proteinOnly
	case len(s.All.HeavyAtoms(r)) > 1:
		return withoutWaterAndIons
	case isIon:
		return withoutWater
	default:
		return everything
	}
}

// isOtherMolecule reports whether a residue is neither protein, nor water, nor an ion.
func (s *System) isOtherMolecule(r int) bool { return s.smallestSubset(r) == withoutWaterAndIons }

// otherMolecules returns the heavy atoms of all such residues.
func (s *System) otherMolecules() []int {
	var atoms []int
	for r := range s.All.Residues {
		if s.isOtherMolecule(r) {
			atoms = append(atoms, s.All.HeavyAtoms(r)...)
		}
	}
	return atoms
}
