package md

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// Atom is one atom, named as in its file. Its fields are:
//
//	Name    string
//	Element string // upper case; empty if the file does not say
//	Residue int    // position in Topology.Residues
type Atom = codec.Atom

// Residue is a group of consecutive atoms. Its String method names it for people, as in "TRP A 6".
// Its fields are:
//
//	Name       string
//	Chain      string
//	Segment    string
//	Number     string // as written, which for large systems is not always decimal
//	Insertion  string
//	First, End int // its atoms are First to End-1
type Residue = codec.Residue

// Topology lists atoms and residues in file order.
type Topology struct {
	Atoms    []Atom
	Residues []Residue
}

// listing returns the same topology as the type that the file formats read and write.
func (t *Topology) listing() *codec.Topology { return (*codec.Topology)(t) }

// chemistry returns the same topology as the type that knows what its names mean.
func (t *Topology) chemistry() *chemistry.Topology { return (*chemistry.Topology)(t) }

// StandardName returns the standard amino acid that a residue name stands for, or the name itself.
func StandardName(residue string) string { return chemistry.StandardName(residue) }

// Describe names an atom for people, as in "CA of TRP A 6".
func (t *Topology) Describe(atom int) string { return t.listing().Describe(atom) }

// Find returns the residue's atom with the first of the names that it has, or -1.
func (t *Topology) Find(residue int, names ...string) int {
	return t.chemistry().Find(residue, names...)
}

// Named returns the atoms that have any of the names.
func (t *Topology) Named(names ...string) []int {
	var found []int
	for i, atom := range t.Atoms {
		if slices.Contains(names, atom.Name) {
			found = append(found, i)
		}
	}
	return found
}

// Partition returns the atoms of the backbone, which are those named N, CA, C, O or OXT, and all
// others.
func (t *Topology) Partition() (backbone, sideChain []int) {
	backboneNames := []string{"N", "CA", "C", "O", "OXT"}
	for i, atom := range t.Atoms {
		if slices.Contains(backboneNames, atom.Name) {
			backbone = append(backbone, i)
		} else {
			sideChain = append(sideChain, i)
		}
	}
	return backbone, sideChain
}

// Sequence returns the numbers 0 to n-1: all atoms, or all frames.
func Sequence(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
