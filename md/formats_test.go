package md

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func packed(order binary.ByteOrder, parts ...any) (data []byte) {
	for _, part := range parts {
		if text, ok := part.(string); ok {
			part = []byte(text)
		} else if n, ok := part.(int); ok {
			part = int32(n)
		}
		var err error
		if data, err = binary.Append(data, order, part); err != nil {
			panic(err)
		}
	}
	return data
}

// Each sample has two frames of two atoms, written from its format's specification.
var (
	sampleXYZ = []float32{10, 20, 30, 15, 25, -35}
	samples   = map[string][]byte{
		".gro": []byte(strings.Repeat("\r\n 2\r\n    1GLY      N    1   1.00000   2.00000   3.00000\r\n    1GLY     CA    2   1.50000   2.50000  -3.50000  0.1\r\n 4 5 6\r\n", 2) + "\r\n"),
		".cif": []byte(`data_x
_struct.title
;loop_
_atom_site.id
;
_cell.length_a 40 _cell.length_b 50 _cell.length_c 60 _cell.angle_alpha 90 _cell.angle_beta 90 _cell.angle_gamma 90
LOOP_ _atom_site.label_atom_id _atom_site.label_comp_id _atom_site.label_seq_id _atom_site.label_alt_id
_atom_site.Cartn_z _atom_site.Cartn_x _atom_site.Cartn_y _atom_site.pdbx_PDB_model_num
N GLY 1 . 30 10 20 1 # a comment
'CA' "GLY" 1 A -35
15 25 1 CA GLY 1 B 0 0 0 1
N GLY 1 . 30 10 20 2 CA GLY 1 . -35 15 25 2`),
		".trr": slices.Repeat(slices.Concat(
			packed(binary.BigEndian, trrMagic, 13, 12, "GMX_trn_file", []int32{0, 0, 0, 0, 0, 0, 0, 0, 24, 0, 2, 0, 0}, make([]float32, 2+6)),
			packed(binary.BigEndian, trrMagic, 13, 12, "GMX_trn_file", []int32{0, 0, 72, 0, 0, 0, 0, 48, 0, 0, 2, 0, 0},
				[]float64{0, 0, 4, 0, 0, 0, 5, 0, 0, 0, 6, 1, 2, 3, 1.5, 2.5, -3.5})), 2),
		".dcd": slices.Concat(packed(binary.BigEndian, 84, "CORD", dcdControl{Frames: 7, HasCell: 1, Version: 24}, 84, 4, 0, 4, 4, 2, 4),
			slices.Repeat(packed(binary.BigEndian, 48, []float64{40, 0, 50, 90e-17, 0, 60}, 48, 8, []float32{10, 15}, 8, 8, []float32{20, 25}, 8, 8, []float32{30, -35}, 8), 2)),
		".nc": slices.Concat(packed(binary.BigEndian, "CDF\x01", 7, 10, 3, 1, "f___", 0, 1, "a___", 2, 1, "s___", 3, 0, 0, 11, 3,
			11, "coordinates_", 3, 0, 1, 2, 12, 1, 12, "scale_factor", netCDFFloat, 1, float32(5), netCDFFloat, 24, 252,
			12, "cell_lengths", 2, 0, 2, 0, 0, netCDFFloat, 12, 276, 11, "cell_angles_", 2, 0, 2, 0, 0, netCDFFloat, 12, 288, make([]byte, 8)),
			slices.Repeat(packed(binary.BigEndian, []float32{2, 4, 6, 3, 5, -7, 40, 50, 60, 90, 90, 90}), 2)),
		".psf": []byte("PSF EXT\n\n 1 !NTITLE\n* has !NATOM in it\n\n 2 !NATOM\n 1 PROA 1 GLY N NH3 -0.3 14.0 0\n 2 PROA 1 GLY CA CT2 0.1 12.0 0\n"),
		".prmtop": []byte("%FLAG POINTERS\n%FORMAT(12I2)\n 2 0 0 0 0 0 0 0 0 0 0 1\n%FLAG ATOM_NAME\n%COMMENT x\n%FORMAT(20a4)\nN   CA\n" +
			"%FLAG RESIDUE_LABEL\n%FORMAT(20a4)\nGLY \n%FLAG RESIDUE_POINTER\n%FORMAT(10I8)\n       1\n"),
	}
)

func TestEachFormatReadsItsSampleAndNoCutOfItMisreads(t *testing.T) {
	for name, data := range samples {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := Write(t, dir, "whole"+name, string(data))
			if NamesAtoms(path) {
				top := Must(ReadTopology(path))(t)
				Equal(t, "names", []any{len(top.Atoms), len(top.Residues), top.Atoms[1].Name, top.Residues[0].String()}, []any{2, 1, "CA", "GLY 1"})
			}
			if formats[name].decoder == nil {
				return
			}
			frames := Must(readAll(path))(t)
			cell := frames[1].Cell.Parameters()
			Equal(t, "frames", len(frames), 2)
			Tolerance{Abs: 1e-5}.Check(t, "cell", cell[:], []float64{40, 50, 60, 90, 90, 90})
			for end := len(data); end >= 0; end-- {
				frames, err := readAll(Write(t, dir, "cut"+name, string(data[:end])))
				for _, f := range frames {
					want := sampleXYZ
					if name == ".cif" && len(frames) == 1 { // nothing says how many atoms its first model has
						want = want[:len(f.XYZ)]
					}
					Equal(t, fmt.Sprint("a frame of the first ", end, " bytes"), f.XYZ, want)
				}
				if err != nil {
					Refused(t, err, "cut"+name)
				}
			}
		})
	}
}

func fuzzSample(f *testing.F, extension string) {
	f.Add(samples[extension])
	fuzzFormat(f, extension)
}

func FuzzGRO(f *testing.F)    { fuzzSample(f, ".gro") }
func FuzzCIF(f *testing.F)    { fuzzSample(f, ".cif") }
func FuzzTRR(f *testing.F)    { fuzzSample(f, ".trr") }
func FuzzDCD(f *testing.F)    { fuzzSample(f, ".dcd") }
func FuzzNetCDF(f *testing.F) { fuzzSample(f, ".nc") }
func FuzzPSF(f *testing.F)    { fuzzSample(f, ".psf") }
func FuzzPrmtop(f *testing.F) { fuzzSample(f, ".prmtop") }

func TestARunningSimulationsFileIsReadOnRequest(t *testing.T) {
	p, topology, frames := exampleFrames(t, 5)
	path := filepath.Join(t.TempDir(), "run.dcd")
	OK(t, WriteFile(path, p, frames...))
	data, frame := Read(t, path), 3*(8+4*len(p.Atoms))
	var warning string
	scan := Scan{Runs: []string{Write(t, t.TempDir(), "run.dcd", string(data[:len(data)-frame]))}, Warn: func(m string) { warning = m }}
	Equal(t, "under a stale count", Must(visitAll(t, topology, scan))(t), frames[:4])
	Mentions(t, warning, "run.dcd", "counts 5 frames", "holds 4")

	scan.Runs[0] = Write(t, t.TempDir(), "run.dcd", string(data[:len(data)-frame/2]))
	_, err := visitAll(t, topology, scan)
	Refused(t, err, "run.dcd", "frame 5", "4 complete frames with --drop-partial")
	scan.DropPartial = true
	Equal(t, "without the partial frame", Must(visitAll(t, topology, scan))(t), frames[:4])
	Mentions(t, warning, "frame 5 is cut short")
}

func TestASpanIsASliceOfEachRun(t *testing.T) {
	p, topology, frames := exampleFrames(t, 12)
	path := filepath.Join(t.TempDir(), "run.dcd")
	OK(t, WriteFile(path, p, frames...))
	rapid.Check(t, func(r *rapid.T) {
		span := Span{Start: rapid.IntRange(0, 11).Draw(r, "start"), Stride: rapid.IntRange(1, 13).Draw(r, "stride")}
		span.Stop = rapid.IntRange(span.Start+1, 14).Draw(r, "stop")
		var want [][]float32
		for i := span.Start; i < min(span.Stop, 12); i += span.Stride {
			want = append(want, frames[i])
		}
		Equal(r, "frames", Must(visitAll(t, topology, Scan{Runs: []string{path, path}, Span: span}))(r), slices.Concat(want, want))
	})
	_, err := visitAll(t, topology, Scan{Runs: []string{path}, Span: Span{Start: 12}})
	Refused(t, err, "run.dcd", "start")
}

func TestChainsResiduesAndTheAtomsToSuperposeOn(t *testing.T) {
	p, topology, frames := exampleFrames(t, 3)
	chain := strings.TrimSuffix(string(Must(p.MarshalText())(t)), "END\n")
	named := Write(t, t.TempDir(), "named.pdb", chain+strings.ReplaceAll(chain, " A  ", " B  "))
	unnamed := Write(t, t.TempDir(), "unnamed.pdb", strings.ReplaceAll(chain+chain, " A  ", "    "))
	for path, c := range map[string]Selection{named: {Residues: []string{"B:1-4", "B:5"}}, unnamed: {Chains: []string{"2"}, Residues: []string{"-3-5"}}} {
		s := Must(c.Open(path))(t)
		Equal(t, "the first atom, and residues", []int{s.Kept[0], len(s.Heavy.Residues)}, []int{len(p.Atoms), 5})
	}
	for want, c := range map[string]Selection{
		"choose from 1 or A, 2 or B": {Chains: []string{"C"}}, "no residue in 30-40": {Residues: []string{"1-5", "30-40"}},
		"no range": {Residues: []string{"1:5:2"}}, "none of the chosen": {Chains: []string{"A"}, Residues: []string{"B:2"}},
		`named "ca"`: {SuperposeAtoms: []string{"ca"}}, "at least 3": {SuperposeAtoms: []string{"CA"}, SuperposeResidues: []string{"A:1-2"}},
	} {
		_, err := c.Open(named)
		Refused(t, err, "named.pdb", want)
	}

	run := filepath.Join(t.TempDir(), "run.dcd")
	OK(t, WriteFile(run, p, frames...))
	s := Must(Selection{SuperposeAtoms: []string{"CA"}, SuperposeResidues: []string{"2-6"}}.Open(topology))(t)
	d := Must(Prepare(t.Context(), s, Scan{Runs: []string{run}}, t.TempDir(), func(int) {}))(t)
	geom.Superpose(frames[2], frames[0], p.Named("CA")[1:6])
	Tolerance{Abs: 1e-4}.Check(t, "the superposed frame", Must(d.Frames.Gather([]int{2}))(t), frames[2])
}

func TestInteropEveryFormatGivesTheSameFrames(t *testing.T) {
	p, topology, frames := exampleFrames(t, 6)
	dir := t.TempDir()
	for _, name := range []string{"xtc", "dcd", "pdb", "cif"} {
		OK(t, WriteFile(filepath.Join(dir, "ours."+name), p, frames...))
	}
	var gaps map[string]float64
	Python(t, "testdata/convert.py", dir)
	OK(t, json.Unmarshal(Read(t, filepath.Join(dir, "gaps")), &gaps))
	Equal(t, "readings", len(gaps), 8)
	for reading, gap := range gaps {
		Tolerance{Abs: 0.006}.Check(t, reading, gap, 0.0)
	}
	prepared := func(run string) []float32 {
		d := Must(Prepare(t.Context(), Must(OpenSystem(topology))(t), Scan{Runs: []string{run}}, t.TempDir(), func(int) {}))(t)
		x := Must(d.Frames.Gather(Sequence(len(frames))))(t)
		// A wrapped protein is made whole in whichever image its first atom is.
		geom.Move(x, geom.Motion{Rotation: [3]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}}, Translation: geom.Centroid(x).Scale(-1)})
		return x
	}
	runs := Must(filepath.Glob(filepath.Join(dir, "*.*")))(t)
	Equal(t, "files", len(runs) >= 14, true)
	for _, run := range runs {
		if !strings.HasPrefix(filepath.Base(run), ".") { // MDAnalysis leaves an index
			Tolerance{Abs: 0.02}.Check(t, filepath.Base(run), prepared(run), prepared(filepath.Join(dir, "ours.dcd")))
		}
	}
}
