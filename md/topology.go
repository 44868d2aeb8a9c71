// Package md holds molecules and their files: it finds the protein in a simulation, reads its frames,
// and writes ensembles.
//
// Coordinates are flat x, y, z triples in ångström.
package md

import (
	"fmt"
	"slices"
	"strings"
)

// Limits on what is read. Larger inputs are refused before memory is set aside for them.
const (
	MaxAtoms        = 20_000_000 // in a file, solvent included
	MaxProteinAtoms = 500_000    // heavy atoms of the protein
	MaxFrames       = 50_000_000 // over all runs
)

// Atom is one atom, named as in its file.
type Atom struct {
	Name    string
	Element string // upper case; empty if the file does not say
	Residue int    // position in Topology.Residues
}

// Residue is a run of consecutive atoms.
type Residue struct {
	Name       string
	Chain      string
	Segment    string
	Number     string // as written, which for large systems is not always decimal
	Insertion  string
	First, End int // its atoms are First to End-1
}

// String names a residue for people, as in "TRP A 6".
func (r Residue) String() string {
	return strings.Join(strings.Fields(r.Name+" "+r.Chain+" "+r.Number+r.Insertion), " ")
}

// Topology lists atoms and residues in file order.
type Topology struct {
	Atoms    []Atom
	Residues []Residue
}

// Find returns the residue's atom with the first of the names that it has, or -1.
func (t *Topology) Find(residue int, names ...string) int {
	r := t.Residues[residue]
	for _, name := range names {
		for i := r.First; i < r.End; i++ {
			if t.Atoms[i].Name == name {
				return i
			}
		}
	}
	return -1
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

// Partition returns the atoms of the backbone, which are those named N, CA, C, O or OXT, and all others.
func (t *Topology) Partition() (backbone, sideChain []int) {
	for i, atom := range t.Atoms {
		if slices.Contains([]string{"N", "CA", "C", "O", "OXT"}, atom.Name) {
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

// Describe names an atom for people, as in "CA of TRP A 6".
func (t *Topology) Describe(atom int) string {
	return fmt.Sprintf("%s of %s", t.Atoms[atom].Name, t.Residues[t.Atoms[atom].Residue])
}

// add appends an atom, to the last residue if it belongs there and to a new one otherwise.
func (t *Topology) add(atom Atom, residue Residue) {
	// Where numbers have overflowed, only a repeat of the first atom's name shows that a residue has ended.
	last := len(t.Residues) - 1
	if last < 0 || !t.Residues[last].samePlace(residue) || t.Residues[last].Name != residue.Name ||
		t.Atoms[t.Residues[last].First].Name == atom.Name {
		residue.First = len(t.Atoms)
		t.Residues = append(t.Residues, residue)
		last++
	}
	atom.Residue = last
	t.Atoms = append(t.Atoms, atom)
	t.Residues[last].End = len(t.Atoms)
}

// addLocation is add for files with alternate locations, of which only the first listed counts.
// It reports whether the atom was added.
func (t *Topology) addLocation(atom Atom, residue Residue, alternate bool) bool {
	if last := len(t.Residues) - 1; alternate && last >= 0 && t.Residues[last].samePlace(residue) {
		if t.Residues[last].Name != residue.Name || t.Find(last, atom.Name) >= 0 {
			return false
		}
	}
	t.add(atom, residue)
	return true
}

func (r Residue) samePlace(o Residue) bool {
	return r.Number == o.Number && r.Chain == o.Chain && r.Insertion == o.Insertion && r.Segment == o.Segment
}
