package md

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats/topologies"
	"github.com/ldfpg/ldfpg/internal/intake"
)

// Protein is a protein's heavy atoms, with one whole structure and the bonds found in it.
type Protein struct {
	Topology
	Reference []float32
	Bonds     [][2]int // the lower atom first; disulfides and other cross-links included
	Bonded    [][]int  // each atom's partners, in rising order
}

// NewProtein finds the bonds of a whole structure.
func NewProtein(t Topology, reference []float32) *Protein {
	bonds := t.chemistry().ChainBonds(&Frame{XYZ: reference})
	bonds = append(bonds, t.chemistry().CrossLinks(reference, bonds)...)
	slices.SortFunc(bonds, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return &Protein{
		Topology:  t,
		Reference: reference,
		Bonds:     bonds,
		Bonded:    chemistry.PartnersOf(len(t.Atoms), bonds),
	}
}

// MarshalText returns the protein's reference structure as a PDB file.
func (p *Protein) MarshalText() ([]byte, error) {
	var text bytes.Buffer
	out := bufio.NewWriter(&text)
	encoder := topologies.NewPDBEncoder(out, p.ensemble(1))
	if err := encoder.Write(p.Reference); err != nil {
		return nil, err
	}
	if err := encoder.Finish(); err != nil {
		return nil, err
	}
	if err := out.Flush(); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// ParseProtein is the inverse of MarshalText.
func ParseProtein(text string) (*Protein, error) {
	listing, reference, err := topologies.ParsePDB(text)
	if err != nil {
		return nil, fmt.Errorf("the protein's structure is damaged: %w", err)
	}
	topology := Topology(*listing)
	if err := intake.CheckFinite(topology.chemistry(), reference); err != nil {
		return nil, err
	}
	return NewProtein(topology, reference), nil
}

// endsChain reports whether no bond leads from a residue to the next.
func (p *Protein) endsChain(residue int) bool {
	carbon := p.Find(residue, "C")
	if carbon < 0 {
		return true
	}
	inNext := func(atom int) bool { return p.Atoms[atom].Residue == residue+1 }
	return !slices.ContainsFunc(p.Bonded[carbon], inNext)
}

// Angles returns every two bonds that share an atom, with that atom in the middle.
func (p *Protein) Angles() [][3]int { return chemistry.Angles(p.Bonded) }

// Centres returns each atom that has three partners, followed by them.
func (p *Protein) Centres() [][4]int {
	var centres [][4]int
	for centre, partners := range p.Bonded {
		if len(partners) == 3 {
			centres = append(centres, [4]int{centre, partners[0], partners[1], partners[2]})
		}
	}
	return centres
}
