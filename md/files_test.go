package md

import (
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestPDBRoundTripKeepsNamesAndOrder(t *testing.T) {
	e := openExample(t, 3)
	e.Residues[2].Number = "2"
	e.Residues[2].Insertion = "A"
	e.Residues[3].Name = "ILEX"
	path := writeTemporary(t, "ensemble.pdb", e.Protein, e.frames...)
	Equal(t, "topology", Must(OpenSystem(path))(t).Heavy, e.Topology)
	Tolerance{Abs: 6e-4}.Check(t, "coordinates", wholeFrames(t, path, Scan{}), e.frames)
}

func TestPDBKeepsProteinHeavyAtomsOnly(t *testing.T) {
	const byteOrderMark = "\ufeff"
	text := byteOrderMark + pdbText(
		pdbAtom{name: "N", residue: "SER", number: "1", x: 0},
		pdbAtom{name: "CA", alternate: "B", residue: "SER", number: "1", x: 1.5},
		pdbAtom{name: "CA", alternate: "A", residue: "SER", number: "1", x: 9},
		pdbAtom{name: "HG", residue: "SER", number: "1", x: 2},
		pdbAtom{name: "1HB", residue: "SER", number: "1", x: 2},
		pdbAtom{name: "C", residue: "SER", number: "1", x: 3},
		pdbAtom{name: "CA", residue: "CA", number: "2", x: 20},
		pdbAtom{name: "O", residue: "HOH", number: "****", x: 30},
		pdbAtom{name: "O", residue: "HOH", number: "****", x: 34})
	path := Write(t, t.TempDir(), "a.PDB", strings.ReplaceAll(text, "\n", "\r\n"))
	system := Must(OpenSystem(path))(t)
	Equal(t, "residues", len(system.All.Residues), 4)
	Equal(t, "atoms", system.Heavy.Atoms, []Atom{
		{Name: "N", Element: "N"},
		{Name: "CA", Element: "C"},
		{Name: "C", Element: "C"},
	})
	Equal(t, "coordinates", wholeFrames(t, path, Scan{}), [][]float32{{0, 0, 0, 1.5, 0, 0, 3, 0, 0}})
}

func TestXTCRefusesWhatItCannotHold(t *testing.T) {
	e := openExample(t, 1)
	e.frames[0][4] = float32(math.NaN())
	err := WriteFile(filepath.Join(t.TempDir(), "a.xtc"), e.Protein, e.frames[0])
	Refused(t, err, "atom 2", "NaN")
}

// residueJSON writes frames as the LD-FPG scripts do. The keys come in the order of text, which is
// 1, 10, 11 and so on.
func residueJSON(t testing.TB, p *Protein, frames [][]float32) []byte {
	file := map[string]any{}
	for _, residue := range p.Residues {
		var coordinates [][][]float32
		for _, x := range frames {
			atoms := slices.Chunk(x[3*residue.First:3*residue.End], 3)
			coordinates = append(coordinates, slices.Collect(atoms))
		}
		file[residue.Number] = map[string]any{
			"resname":                     residue.Name,
			"heavy_atom_coords_per_frame": coordinates,
			"torsion_atoms":               map[string]any{"phi": nil},
		}
	}
	return Must(json.MarshalIndent(file, "", " "))(t)
}

func TestResidueJSONGivesTheFramesInAtomOrder(t *testing.T) {
	e := openExample(t, 7)
	path := Write(t, t.TempDir(), "my_protein.json", residueJSON(t, e.Protein, e.frames))
	Equal(t, "frames", wholeFrames(t, e.topology, from(path)), e.frames)
}

func TestTheFileOfASimulationUnderWayIsReadOnRequest(t *testing.T) {
	e := openExample(t, 5)
	data := Read(t, writeTemporary(t, "run.dcd", e.Protein, e.frames...))
	frameBytes := 3 * (8 + 4*len(e.Atoms)) // three records, each between two lengths
	var warning string
	withoutLast := func(bytes int) Scan {
		options := from(Write(t, t.TempDir(), "run.dcd", data[:len(data)-bytes]))
		options.Warn = func(message string) { warning = message }
		return options
	}

	stale := withoutLast(frameBytes)
	Equal(t, "under a stale count", wholeFrames(t, e.topology, stale), e.frames[:4])
	Mentions(t, warning, "run.dcd", "counts 5 frames", "holds 4")

	partial := withoutLast(frameBytes / 2)
	_, err := visitAll(t, e.topology, partial)
	Refused(t, err, "run.dcd", "frame 5", "4 complete frames with --drop-partial")
	partial.DropPartial = true
	Equal(t, "without the partial frame", wholeFrames(t, e.topology, partial), e.frames[:4])
	Mentions(t, warning, "frame 5 is cut short")
}

func TestATopologyWithoutCoordinatesIsDescribed(t *testing.T) {
	const psf = `PSF
 4 !NATOM
 1 A 1 GLY N N 0 14 0
 2 A 1 GLY CA C 0 12 0
 3 A 1 GLY C C 0 12 0
 4 B 7 ALA CA C 0 12 0
`
	c := command{topology: Write(t, t.TempDir(), "top.psf", psf)}
	summary := c.accepted(t)
	Equal(t, "frames", summary.Frames, 0)
	Equal(t, "atoms", summary.ProteinHeavyAtoms, 4)
	Equal(t, "chains", summary.Chains, []Chain{
		{Number: 1, First: "GLY 1", Last: "GLY 1", Residues: 1},
		{Number: 2, First: "ALA 7", Last: "ALA 7", Residues: 1},
	})
	_, err := visitAll(t, c.topology, Scan{})
	Refused(t, err, "top.psf", "no coordinates", "give a trajectory")
}

func TestInteropEveryFormatGivesTheSameFrames(t *testing.T) {
	e := openExample(t, 6)
	dir := t.TempDir()
	for _, extension := range []string{".xtc", ".dcd", ".pdb", ".cif"} {
		OK(t, WriteFile(filepath.Join(dir, "ours"+extension), e.Protein, e.frames...))
	}
	Python(t, "testdata/convert.py", dir)
	var gaps map[string]float64
	OK(t, json.Unmarshal(Read(t, dir, "gaps"), &gaps))
	Equal(t, "readings", len(gaps), 8)
	for reading, gap := range gaps {
		Tolerance{Abs: 0.006}.Check(t, reading, gap, 0.0)
	}

	prepared := func(trajectory string) []float32 {
		dataset := datasetOf(t, e.topology, trajectory)
		x := Must(dataset.Frames.Gather(Sequence(len(e.frames))))(t)
		// A wrapped protein is made whole in whichever image its first atom is.
		centre(x)
		return x
	}
	want := prepared(filepath.Join(dir, "ours.dcd"))
	// The pattern leaves out the hidden index that MDAnalysis writes.
	files := Must(filepath.Glob(filepath.Join(dir, "[^.]*.*")))(t)
	Equal(t, "files", len(files), 14)
	for _, file := range files {
		Tolerance{Abs: 0.02}.Check(t, filepath.Base(file), prepared(file), want)
	}
}
