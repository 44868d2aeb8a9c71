package md

import (
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/geom"
)

const (
	longestPeptideBond = 2.0
	// No simulation stretches or squeezes a bond within a chain past these.
	shortestBond, longestBond = 0.9, 2.25
)

// covalentReach returns the distance under which two atoms count as bonded where no template says.
func (t *Topology) covalentReach(i, j int) float64 {
	reach := 1.8
	for _, atom := range [2]int{i, j} {
		if element := t.Atoms[atom].Element; !slices.Contains([]string{"", "C", "N", "O", "F"}, element) {
			reach += 0.3
		}
	}
	return reach
}

// chainBonds returns the bonds within residues and between consecutive ones. They come from atom names
// wherever those are known, so that coordinates in another order show up as impossible lengths.
func (t *Topology) chainBonds(f *Frame) [][2]int {
	var bonds [][2]int
	images, named := f.Cell.lattice(), make([]bool, len(t.Atoms))
	for r, residue := range t.Residues {
		if r > 0 {
			c, n := t.Find(r-1, "C"), t.Find(r, "N")
			if c >= 0 && n >= 0 && images.distance(f.XYZ, c, n) < longestPeptideBond {
				bonds = append(bonds, [2]int{c, n})
			}
		}
		if side, standard := sideChains[StandardName(residue.Name)]; standard {
			for path := range strings.FieldsSeq(mainChain + " " + side) {
				before := -1
				for name := range strings.SplitSeq(path, "-") {
					atom := t.Find(r, name)
					if atom >= 0 && before >= 0 {
						bonds = append(bonds, [2]int{min(before, atom), max(before, atom)})
						named[before], named[atom] = true, true
					}
					before = atom
				}
			}
		}
		for i := residue.First; i < residue.End; i++ {
			for j := i + 1; j < residue.End; j++ {
				if (!named[i] || !named[j]) && images.distance(f.XYZ, i, j) < t.covalentReach(i, j) {
					bonds = append(bonds, [2]int{i, j})
				}
			}
		}
	}
	return bonds
}

// Protein is a protein's heavy atoms, with one whole structure and the bonds found in it.
type Protein struct {
	Topology
	Reference []float32
	Bonds     [][2]int // the lower atom first; disulfides and other cross-links included
	Bonded    [][]int  // each atom's partners, in rising order
}

// NewProtein finds the bonds of a whole structure.
func NewProtein(t Topology, reference []float32) *Protein {
	p := &Protein{Topology: t, Reference: reference, Bonds: t.chainBonds(&Frame{XYZ: reference})}
	p.Bonded = adjacency(len(t.Atoms), p.Bonds)
	geom.Pairs(reference, 2.5, func(i, j int, distance float64) {
		if t.Atoms[i].Residue != t.Atoms[j].Residue && distance < t.covalentReach(i, j) && !slices.Contains(p.Bonded[i], j) {
			p.Bonds = append(p.Bonds, [2]int{i, j})
		}
	})
	slices.SortFunc(p.Bonds, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	p.Bonded = adjacency(len(t.Atoms), p.Bonds)
	return p
}

func adjacency(atoms int, bonds [][2]int) [][]int {
	bonded := make([][]int, atoms)
	for _, b := range bonds {
		bonded[b[0]], bonded[b[1]] = append(bonded[b[0]], b[1]), append(bonded[b[1]], b[0])
	}
	return bonded
}

// Reach is an atom a few bonds from another.
type Reach struct{ Atom, Hops int }

// Neighbourhoods lists, for each atom, the higher-numbered atoms a few bonds away.
type Neighbourhoods [][]Reach

// Within returns every atom's neighbourhood of up to that many bonds.
func (p *Protein) Within(hops int) Neighbourhoods {
	all := make(Neighbourhoods, len(p.Atoms))
	seenFrom := slices.Repeat([]int{-1}, len(p.Atoms))
	for i := range p.Atoms {
		queue := []Reach{{i, 0}}
		seenFrom[i] = i
		for k := 0; k < len(queue) && queue[k].Hops < hops; k++ {
			for _, next := range p.Bonded[queue[k].Atom] {
				if seenFrom[next] != i {
					seenFrom[next] = i
					queue = append(queue, Reach{next, queue[k].Hops + 1})
				}
			}
		}
		all[i] = slices.DeleteFunc(queue, func(r Reach) bool { return r.Atom <= i })
	}
	return all
}

// Hops returns the number of bonds between atoms i < j, or 0 if they are further apart than the neighbourhoods reach.
func (n Neighbourhoods) Hops(i, j int) int {
	for _, r := range n[i] {
		if r.Atom == j {
			return r.Hops
		}
	}
	return 0
}

// Pairs returns all pairs of neighbours.
func (n Neighbourhoods) Pairs() [][2]int {
	var pairs [][2]int
	for i, near := range n {
		for _, r := range near {
			pairs = append(pairs, [2]int{i, r.Atom})
		}
	}
	return pairs
}

// Angles returns every two bonds that share an atom, with that atom in the middle.
func (p *Protein) Angles() [][3]int {
	var angles [][3]int
	for i, partners := range p.Bonded {
		for k, a := range partners {
			for _, b := range partners[k+1:] {
				angles = append(angles, [3]int{a, i, b})
			}
		}
	}
	return angles
}

// Centres returns each atom that has three partners, followed by them.
func (p *Protein) Centres() [][4]int {
	var centres [][4]int
	for i, partners := range p.Bonded {
		if len(partners) == 3 {
			centres = append(centres, [4]int{i, partners[0], partners[1], partners[2]})
		}
	}
	return centres
}
