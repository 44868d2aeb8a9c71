package chemistry

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// ChainBonds returns the bonds within residues and between consecutive ones. They come from the
// atoms' names wherever those are known, so that coordinates in another order show up as impossible
// lengths.
func (t *Topology) ChainBonds(f *codec.Frame) [][2]int {
	images := periodic.NewLattice(f.Cell)
	distance := func(i, j int) float64 { return images.Distance(f.XYZ, i, j) }
	var bonds [][2]int
	named := make([]bool, len(t.Atoms)) // the atom is in a bond that is known by name
	for r, residue := range t.Residues {
		carbon, nitrogen, found := t.PeptideAtoms(r - 1)
		if found && distance(carbon, nitrogen) < LongestPeptideBond {
			bonds = append(bonds, [2]int{carbon, nitrogen})
		}
		for _, bond := range t.namedBonds(r) {
			bonds = append(bonds, bond)
			named[bond[0]] = true
			named[bond[1]] = true
		}
		for a, b := range pairsOf(residue.End - residue.First) {
			i, j := residue.First+a, residue.First+b
			bothNamed := named[i] && named[j]
			if !bothNamed && distance(i, j) < t.covalentReach(i, j) {
				bonds = append(bonds, [2]int{i, j})
			}
		}
	}
	return bonds
}

// PeptideAtoms returns the atoms that a peptide bond from a residue to the next would join, if the
// topology has both.
func (t *Topology) PeptideAtoms(residue int) (carbon, nitrogen int, found bool) {
	if residue < 0 || residue+1 >= len(t.Residues) {
		return -1, -1, false
	}
	carbon = t.Find(residue, "C")
	nitrogen = t.Find(residue+1, "N")
	return carbon, nitrogen, carbon >= 0 && nitrogen >= 0
}

// namedBonds returns the bonds of a residue that follow from the names of its atoms.
func (t *Topology) namedBonds(residue int) [][2]int {
	possible := bondsByName[StandardName(t.Residues[residue].Name)]
	bonds := make([][2]int, 0, len(possible))
	for _, names := range possible {
		i, j := t.Find(residue, names[0]), t.Find(residue, names[1])
		if i >= 0 && j >= 0 {
			bonds = append(bonds, [2]int{min(i, j), max(i, j)})
		}
	}
	return bonds
}

// CrossLinks returns the bonds between residues of a whole structure that are not yet known.
func (t *Topology) CrossLinks(x []float32, known [][2]int) [][2]int {
	partners := PartnersOf(len(t.Atoms), known)
	var links [][2]int
	geom.Pairs(x, longestReach, func(i, j int, distance float64) {
		if t.Atoms[i].Residue == t.Atoms[j].Residue {
			return
		}
		if distance < t.covalentReach(i, j) && !slices.Contains(partners[i], j) {
			links = append(links, [2]int{i, j})
		}
	})
	return links
}

func (t *Topology) covalentReach(i, j int) float64 {
	return covalentReach(t.Atoms[i].Element, t.Atoms[j].Element)
}

// PartnersOf lists the atoms that each atom is bonded to, in the order of the bonds.
func PartnersOf(atoms int, bonds [][2]int) [][]int {
	partners := make([][]int, atoms)
	for _, bond := range bonds {
		i, j := bond[0], bond[1]
		partners[i] = append(partners[i], j)
		partners[j] = append(partners[j], i)
	}
	return partners
}

// Angles returns every two bonds that share an atom, with that atom in the middle.
func Angles(partnersOf [][]int) [][3]int {
	var angles [][3]int
	for middle, partners := range partnersOf {
		for a, b := range pairsOf(len(partners)) {
			angles = append(angles, [3]int{partners[a], middle, partners[b]})
		}
	}
	return angles
}

// pairsOf yields every a < b below n, by rising a and then by rising b.
func pairsOf(n int) iter.Seq2[int, int] {
	return func(yield func(a, b int) bool) {
		if n < 2 {
			return
		}
		pairs := combin.NewCombinationGenerator(n, 2)
		pair := make([]int, 2)
		for pairs.Next() {
			pairs.Combination(pair)
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}
