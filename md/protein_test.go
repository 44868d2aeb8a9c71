package md

import (
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// openReceptor returns a protein with gaps in its numbering that are bonds, an ILE with CD, and an
// element column that reads CA for carbon.
func openReceptor(t *testing.T) *Protein {
	return openProtein(t, Shared(t, "data/d2r/heavy_chain.pdb"))
}

func TestReceptorMatchesGolden(t *testing.T) {
	p := openReceptor(t)
	var want struct {
		Atoms, Residues int
		Elements        map[string]int
		Bonds           [][2]int
		Gyration        float64 `json:"radius_of_gyration_unweighted"`
	}
	Golden(t, "d2r_facts", &want)
	slices.SortFunc(want.Bonds, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	elements := map[string]int{}
	for _, atom := range p.Atoms {
		elements[atom.Element]++
	}
	Equal(t, "atoms", len(p.Atoms), want.Atoms)
	Equal(t, "residues", len(p.Residues), want.Residues)
	Equal(t, "elements", elements, want.Elements)
	Equal(t, "bonds", p.Bonds, want.Bonds)
	Tolerance{Abs: 1e-6}.Check(t, "radius of gyration", geom.Gyration(p.Reference), want.Gyration)
}

func TestReceptorTorsionsMatchGolden(t *testing.T) {
	p := openReceptor(t)
	var golden struct {
		Tolerance Tolerance
		Angles    map[string]struct {
			Residues []int `json:"residue_index"`
			Atoms    [][4]int
			Radians  []float64
		}
	}
	Golden(t, "dihedrals", &golden)
	for kind := Phi; kind <= Chi5; kind++ {
		name := kind.String()
		want := golden.Angles[name]
		got := slices.DeleteFunc(p.Torsions(), func(t Torsion) bool { return t.Kind != kind })
		Equal(t, name+" count", len(got), len(want.Atoms))
		for i, torsion := range got {
			wanted := Torsion{Kind: kind, Residue: want.Residues[i], Atoms: want.Atoms[i]}
			Equal(t, name, torsion, wanted)
			difference := geom.Dihedral(p.Reference, torsion.Atoms) - want.Radians[i]
			golden.Tolerance.Check(t, name, math.Remainder(difference, 2*math.Pi), 0)
		}
	}
}

func TestMatchFindsAtomsUnderOtherNamesAndOrders(t *testing.T) {
	p := openExample(t, 1).Protein
	delta := p.Find(3, "CD1")
	other := Topology{Atoms: slices.Clone(p.Atoms), Residues: p.Residues}
	other.Atoms[0], other.Atoms[1] = other.Atoms[1], other.Atoms[0]
	other.Atoms[delta].Name = "CD"
	want := Sequence(len(p.Atoms))
	want[0], want[1] = want[1], want[0]
	Equal(t, "positions", Must(p.Match(&other))(t), want)

	other.Atoms[delta].Name = "CX"
	_, err := p.Match(&other)
	Refused(t, err, "lacks the atom CD1 of ILE A 4")
}
