package md

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// expectedFile is what other libraries read from a public topology and trajectory.
type expectedFile struct {
	Name       string
	Topology   string
	Trajectory string // empty if the topology has the frames
	Frames     int
	Atoms      int
	Residues   int           `json:"protein_residues"`
	HeavyAtoms int           `json:"protein_heavy_atoms"`
	First      expectedFrame `json:"first_frame"`
	Last       expectedFrame `json:"last_frame"`
}

// expectedFrame has the ends of the protein or, if there is none, of all atoms.
type expectedFrame struct {
	FirstHeavy []float64 `json:"first_heavy_xyz"`
	LastHeavy  []float64 `json:"last_heavy_xyz"`
	FirstAtom  []float64 `json:"first_atom_xyz"`
	LastAtom   []float64 `json:"last_atom_xyz"`
	RG         float64
	Cell       []float64
}

type expectedTolerance struct{ XYZ, RG, Cell float64 }

func TestPublicFilesReadAsOtherLibrariesReadThem(t *testing.T) {
	var expected struct {
		Tolerance expectedTolerance
		Cases     []expectedFile
	}
	text := Read(t, Shared(t, "formats/expected.json"))
	OK(t, json.Unmarshal(text, &expected))
	for _, want := range expected.Cases {
		t.Run(want.Name, func(t *testing.T) { want.check(t, expected.Tolerance) })
	}
}

func (want expectedFile) check(t *testing.T, tolerance expectedTolerance) {
	topology := Shared(t, "formats/"+want.Topology)
	trajectory := Shared(t, "formats/"+cmp.Or(want.Trajectory, want.Topology))
	frames := readAll(t, trajectory)
	Equal(t, "frames", len(frames), want.Frames)
	Equal(t, "atoms", len(frames[0].XYZ)/3, want.Atoms)

	ends := []int{0, want.Atoms - 1}
	switch {
	case want.Residues > 0:
		system := Must(OpenSystem(topology))(t)
		summary := Must(system.Summarise(t.Context(), from(trajectory)))(t)
		want.checkSummary(t, summary, Tolerance{Abs: tolerance.RG})
		ends = []int{system.Kept[0], system.Kept[len(system.Kept)-1]}
	case want.Topology != "":
		all := Must(ReadTopology(topology))(t)
		Equal(t, "atoms of the topology", len(all.Atoms), want.Atoms)
		_, err := OpenSystem(topology)
		Refused(t, err, "holds no protein")
	}
	want.First.check(t, frames[0], ends, tolerance)
	want.Last.check(t, frames[len(frames)-1], ends, tolerance)
}

func (want expectedFile) checkSummary(t *testing.T, got *Summary, tolerance Tolerance) {
	Equal(t, "atoms of the topology", got.Atoms, want.Atoms)
	Equal(t, "the protein's residues", got.ProteinResidues, want.Residues)
	Equal(t, "the protein's heavy atoms", got.ProteinHeavyAtoms, want.HeavyAtoms)
	tolerance.Check(t, "the first radius", got.FirstFrame.Gyration, want.First.RG)
	tolerance.Check(t, "the last radius", got.LastFrame.Gyration, want.Last.RG)
}

func (want expectedFrame) check(t *testing.T, got Frame, ends []int, tolerance expectedTolerance) {
	wantEnds := slices.Concat(want.FirstHeavy, want.LastHeavy, want.FirstAtom, want.LastAtom)
	Tolerance{Abs: tolerance.XYZ}.Check(t, "coordinates", geom.Select(got.XYZ, ends), wantEnds)
	Equal(t, "a cell", got.Cell.Periodic(), want.Cell != nil)
	if want.Cell != nil {
		Tolerance{Abs: tolerance.Cell}.Check(t, "cell", got.Cell.Parameters(), want.Cell)
	}
}

func TestInsertionCodesSurviveWriting(t *testing.T) {
	p := openProtein(t, Shared(t, "formats/1osm.pdb.gz"))
	inserted := func(r Residue) bool { return r.Insertion != "" }
	Equal(t, "insertion codes", slices.ContainsFunc(p.Residues, inserted), true)
	for _, name := range []string{"back.pdb", "back.cif"} {
		back := openProtein(t, writeTemporary(t, name, p, p.Reference))
		Equal(t, name, fmt.Sprint(back.Residues), fmt.Sprint(p.Residues))
	}
}

func TestTheOrderOfAResiduesAtomsDoesNotChangeItsMending(t *testing.T) {
	system := Must(OpenSystem(Shared(t, "formats/adk_oplsaa.gro.gz")))(t)
	options := from(Shared(t, "formats/adk_oplsaa_first2.xtc"))
	lastRadius := func() float64 {
		return Must(system.Summarise(t.Context(), options))(t).LastFrame.Gyration
	}
	want := lastRadius()
	rng := rand.New(rand.NewPCG(1, 2))
	for _, residue := range system.Heavy.Residues {
		atoms := system.Heavy.Atoms[residue.First:residue.End]
		kept := system.Kept[residue.First:residue.End]
		rng.Shuffle(len(atoms), func(i, j int) {
			atoms[i], atoms[j] = atoms[j], atoms[i]
			kept[i], kept[j] = kept[j], kept[i]
		})
	}
	Tolerance{Abs: 1e-4}.Check(t, "the radius", lastRadius(), want)
}
