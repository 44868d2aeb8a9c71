package codec

import (
	"fmt"
	"slices"
	"strings"
)

// Atom is one atom, named as in its file.
type Atom struct {
	Name    string
	Element string // upper case; empty if the file does not say
	Residue int    // position in Topology.Residues
}

// Residue is a group of consecutive atoms.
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
	words := strings.Fields(r.Name + " " + r.Chain + " " + r.Number + r.Insertion)
	return strings.Join(words, " ")
}

// samePlace reports whether two residues have the same place in the same chain.
func (r Residue) samePlace(other Residue) bool {
	sameChain := r.Chain == other.Chain && r.Segment == other.Segment
	return sameChain && r.Number == other.Number && r.Insertion == other.Insertion
}

// Topology lists atoms and residues in file order.
type Topology struct {
	Atoms    []Atom
	Residues []Residue
}

// Describe names an atom for people, as in "CA of TRP A 6".
func (t *Topology) Describe(atom int) string {
	a := t.Atoms[atom]
	return fmt.Sprintf("%s of %s", a.Name, t.Residues[a.Residue])
}

// Add appends an atom, to the last residue if it belongs there and to a new one otherwise.
// It sets the atom's Residue, and the residue's First and End.
func (t *Topology) Add(atom Atom, residue Residue) {
	if !t.continuesLastResidue(atom, residue) {
		residue.First = len(t.Atoms)
		t.Residues = append(t.Residues, residue)
	}
	atom.Residue = len(t.Residues) - 1
	t.Atoms = append(t.Atoms, atom)
	t.Residues[atom.Residue].End = len(t.Atoms)
}

func (t *Topology) continuesLastResidue(atom Atom, residue Residue) bool {
	last := t.lastResidueAt(residue)
	if last == nil || last.Name != residue.Name {
		return false
	}
	// Where residue numbers have overflowed, only a repeat of the first atom's name shows that a
	// residue has ended.
	return t.Atoms[last.First].Name != atom.Name
}

// HasLocation reports whether an atom with alternate locations is listed already. That includes an
// atom of another residue type that alternates with the last residue.
func (t *Topology) HasLocation(atom Atom, residue Residue) bool {
	last := t.lastResidueAt(residue)
	if last == nil {
		return false
	}
	sameName := func(listed Atom) bool { return listed.Name == atom.Name }
	return last.Name != residue.Name || slices.ContainsFunc(t.Atoms[last.First:last.End], sameName)
}

// lastResidueAt returns the last residue if it is at the place of another, and nil otherwise.
func (t *Topology) lastResidueAt(place Residue) *Residue {
	if len(t.Residues) == 0 {
		return nil
	}
	last := &t.Residues[len(t.Residues)-1]
	if !last.samePlace(place) {
		return nil
	}
	return last
}
