package md

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

type expectedFrame struct {
	FirstHeavy []float64 `json:"first_heavy_xyz"`
	LastHeavy  []float64 `json:"last_heavy_xyz"`
	FirstAtom  []float64 `json:"first_atom_xyz"`
	LastAtom   []float64 `json:"last_atom_xyz"`
	RG         float64
	Cell       []float64
}

func TestPublicFilesReadAsOtherLibrariesReadThem(t *testing.T) {
	var expected struct {
		Tolerance struct{ XYZ, RG, Cell float64 }
		Cases     []struct {
			Name, Topology, Trajectory string
			Frames, Atoms              int
			Residues                   int           `json:"protein_residues"`
			Heavy                      int           `json:"protein_heavy_atoms"`
			First                      expectedFrame `json:"first_frame"`
			Last                       expectedFrame `json:"last_frame"`
		}
	}
	OK(t, json.Unmarshal(Read(t, Shared(t, "formats/expected.json")), &expected))
	for _, c := range expected.Cases {
		t.Run(c.Name, func(t *testing.T) {
			topology, trajectory := Shared(t, "formats/"+c.Topology), Shared(t, "formats/"+cmp.Or(c.Trajectory, c.Topology))
			frames := Must(readAll(trajectory))(t)
			Equal(t, "frames and atoms", []int{len(frames), len(frames[0].XYZ) / 3}, []int{c.Frames, c.Atoms})
			first, last := 0, c.Atoms-1
			if c.Residues > 0 {
				s := Must(OpenSystem(topology))(t)
				sum := Must(s.Summarise(t.Context(), Scan{Runs: []string{trajectory}}))(t)
				Equal(t, "the protein", []int{sum.Atoms, sum.ProteinResidues, sum.ProteinHeavyAtoms}, []int{c.Atoms, c.Residues, c.Heavy})
				Tolerance{Abs: expected.Tolerance.RG}.Check(t, "radii", []float64{sum.FirstFrame.Gyration, sum.LastFrame.Gyration}, []float64{c.First.RG, c.Last.RG})
				first, last = s.Kept[0], s.Kept[len(s.Kept)-1]
			} else if c.Topology != "" {
				Equal(t, "atoms of the topology", len(Must(ReadTopology(topology))(t).Atoms), c.Atoms)
				_, err := OpenSystem(topology)
				Refused(t, err, "holds no protein")
			}
			for i, want := range []expectedFrame{c.First, c.Last} {
				f := frames[i*(len(frames)-1)]
				a, b := geom.At(f.XYZ, first), geom.At(f.XYZ, last)
				Tolerance{Abs: expected.Tolerance.XYZ}.Check(t, "coordinates", []float64{a.X, a.Y, a.Z, b.X, b.Y, b.Z},
					append(append(want.FirstHeavy, want.LastHeavy...), append(want.FirstAtom, want.LastAtom...)...))
				if Equal(t, "a cell", f.Cell.Periodic(), want.Cell != nil); want.Cell != nil {
					cell := f.Cell.Parameters()
					Tolerance{Abs: expected.Tolerance.Cell}.Check(t, "cell", cell[:], want.Cell)
				}
			}
		})
	}
}

func TestInsertionCodesSurviveWriting(t *testing.T) {
	p := openProtein(t, Shared(t, "formats/1osm.pdb.gz"))
	Equal(t, "insertion codes", slices.ContainsFunc(p.Residues, func(r Residue) bool { return r.Insertion != "" }), true)
	for _, name := range []string{"back.pdb", "back.cif"} {
		path := filepath.Join(t.TempDir(), name)
		OK(t, WriteFile(path, p, p.Reference))
		Equal(t, name, fmt.Sprint(openProtein(t, path).Residues), fmt.Sprint(p.Residues))
	}
}

func TestTheOrderOfAResiduesAtomsDoesNotChangeItsMending(t *testing.T) {
	s := Must(OpenSystem(Shared(t, "formats/adk_oplsaa.gro.gz")))(t)
	run := Shared(t, "formats/adk_oplsaa_first2.xtc")
	want := Must(s.Summarise(t.Context(), Scan{Runs: []string{run}}))(t).LastFrame.Gyration
	rng := rand.New(rand.NewPCG(1, 2))
	for _, r := range s.Heavy.Residues {
		atoms, kept := s.Heavy.Atoms[r.First:r.End], s.Kept[r.First:r.End]
		rng.Shuffle(len(atoms), func(i, j int) { atoms[i], atoms[j], kept[i], kept[j] = atoms[j], atoms[i], kept[j], kept[i] })
	}
	Tolerance{Abs: 1e-4}.Check(t, "the radius", Must(s.Summarise(t.Context(), Scan{Runs: []string{run}}))(t).LastFrame.Gyration, want)
}
