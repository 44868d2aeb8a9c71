package md

import (
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// The receptor has numbering gaps that are bonds, ILE CD, and an element column that reads CA for carbon.
func TestReceptorMatchesGolden(t *testing.T) {
	p := openProtein(t, Shared(t, "data/d2r/heavy_chain.pdb"))
	var facts struct {
		Atoms, Residues int
		Elements        map[string]int
		Bonds           [][2]int
		Gyration        float64 `json:"radius_of_gyration_unweighted"`
	}
	Golden(t, "d2r_facts", &facts)
	elements := map[string]int{}
	for _, atom := range p.Atoms {
		elements[atom.Element]++
	}
	slices.SortFunc(facts.Bonds, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	Equal(t, "size", [2]int{len(p.Atoms), len(p.Residues)}, [2]int{facts.Atoms, facts.Residues})
	Equal(t, "elements", elements, facts.Elements)
	Equal(t, "bonds", p.Bonds, facts.Bonds)
	Tolerance{Abs: 1e-6}.Check(t, "radius of gyration", geom.Gyration(p.Reference), facts.Gyration)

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
		want := golden.Angles[kind.String()]
		got := slices.DeleteFunc(p.Torsions(), func(t Torsion) bool { return t.Kind != kind })
		Equal(t, kind.String()+" count", len(got), len(want.Atoms))
		for i, torsion := range got {
			Equal(t, kind.String(), torsion, Torsion{kind, want.Residues[i], want.Atoms[i]})
			golden.Tolerance.Check(t, kind.String(), math.Remainder(geom.Dihedral(p.Reference, torsion.Atoms)-want.Radians[i], 2*math.Pi), 0)
		}
	}
}

func TestMatchFindsAtomsUnderOtherNamesAndOrders(t *testing.T) {
	p, _, _ := exampleFrames(t, 1)
	other := Topology{slices.Clone(p.Atoms), p.Residues}
	delta, last := p.Find(3, "CD1"), len(p.Atoms)-1
	other.Atoms[0], other.Atoms[1], other.Atoms[delta].Name = p.Atoms[1], p.Atoms[0], "CD"
	order := Must(p.Match(&other))(t)
	Equal(t, "positions", []int{order[0], order[1], order[delta], order[last]}, []int{1, 0, delta, last})

	other.Atoms[delta].Name = "CX"
	_, err := p.Match(&other)
	Refused(t, err, "lacks the atom CD1 of ILE A 4")
}
