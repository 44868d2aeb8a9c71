package md

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestASpanIsASliceOfEachTrajectory(t *testing.T) {
	e := openExample(t, 12)
	path := writeTemporary(t, "run.dcd", e.Protein, e.frames...)
	Property(t, func(r *rapid.T) {
		options := from(path, path)
		options.Start = rapid.IntRange(0, 11).Draw(r, "start")
		options.Stride = rapid.IntRange(1, 13).Draw(r, "stride")
		options.Stop = rapid.IntRange(options.Start+1, 14).Draw(r, "stop")
		var want [][]float32
		for i := options.Start; i < min(options.Stop, len(e.frames)); i += options.Stride {
			want = append(want, e.frames[i])
		}
		got := Must(visitAll(t, e.topology, options))(r)
		Equal(r, "frames", got, slices.Concat(want, want))
	})

	pastTheEnd := from(path)
	pastTheEnd.Start = 12
	_, err := visitAll(t, e.topology, pastTheEnd)
	Refused(t, err, "run.dcd", "start")
}

// twoCopies writes a PDB file with the protein twice, under two chain identifiers.
func twoCopies(t *testing.T, p *Protein, name, firstChain, secondChain string) string {
	text := Must(p.MarshalText())(t)
	atoms := strings.TrimSuffix(string(text), "END\n")
	inChain := func(chain string) string { return strings.ReplaceAll(atoms, " A  ", " "+chain+"  ") }
	return Write(t, t.TempDir(), name, inChain(firstChain)+inChain(secondChain))
}

func TestChainsAreChosenByNameOrNumber(t *testing.T) {
	p := openExample(t, 1).Protein
	named := twoCopies(t, p, "named.pdb", "A", "B")
	unnamed := twoCopies(t, p, "unnamed.pdb", " ", " ")
	selections := map[string]Selection{
		named:   {Residues: []string{"B:1-4", "B:5"}},
		unnamed: {Chains: []string{"2"}, Residues: []string{"-3-5"}},
	}
	for path, selection := range selections {
		system := Must(selection.Open(path))(t)
		Equal(t, "the first atom", system.Kept[0], len(p.Atoms))
		Equal(t, "residues", len(system.Heavy.Residues), 5)
	}
}

func TestWrongSelectionsAreRefused(t *testing.T) {
	path := twoCopies(t, openExample(t, 1).Protein, "named.pdb", "A", "B")
	selections := map[string]Selection{
		"choose from 1 or A, 2 or B": {Chains: []string{"C"}},
		"no residue in 30-40":        {Residues: []string{"1-5", "30-40"}},
		"no range":                   {Residues: []string{"1:5:2"}},
		"none of the chosen":         {Chains: []string{"A"}, Residues: []string{"B:2"}},
		`named "ca"`:                 {SuperposeAtoms: []string{"ca"}},
		"at least 3": {
			SuperposeAtoms:    []string{"CA"},
			SuperposeResidues: []string{"A:1-2"},
		},
	}
	for want, selection := range selections {
		_, err := selection.Open(path)
		Refused(t, err, "named.pdb", want)
	}
}

func TestFramesAreSuperposedOnTheChosenAtoms(t *testing.T) {
	e := openExample(t, 3)
	trajectory := writeTemporary(t, "run.dcd", e.Protein, e.frames...)
	selection := Selection{SuperposeAtoms: []string{"CA"}, SuperposeResidues: []string{"2-6"}}
	system := Must(selection.Open(e.topology))(t)
	dataset := Must(prepare(t, system, from(trajectory)))(t)
	geom.Superpose(e.frames[2], e.frames[0], e.Named("CA")[1:6])
	Tolerance{Abs: 1e-4}.Check(t, "the superposed frame", storedFrame(t, dataset, 2), e.frames[2])
}

func TestAnItemOfASelectionMayBeAList(t *testing.T) {
	s := twoChains(t, 1, always)
	topology := s.write(t, "top.pdb", s.frames[0])
	joined := Selection{
		Chains:            []string{"A, B"},
		Residues:          []string{"1-5,B:8-12", "15"},
		SuperposeAtoms:    []string{"N,CA"},
		SuperposeResidues: []string{"1-2, 4"},
	}
	apart := Selection{
		Chains:            []string{"A", "B"},
		Residues:          []string{"1-5", "B:8-12", "15"},
		SuperposeAtoms:    []string{"N", "CA"},
		SuperposeResidues: []string{"1-2", "4"},
	}
	want := Must(apart.Open(topology))(t)
	got := Must(joined.Open(topology))(t)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(System{})); diff != "" {
		t.Errorf("the system (-want +got):\n%s", diff)
	}
	Equal(t, "the caller's list", joined.Chains, []string{"A, B"})
}
