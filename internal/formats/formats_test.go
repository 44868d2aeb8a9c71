package formats

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestEachTopologyReadsItsSample(t *testing.T) {
	for extension, sample := range samples {
		if !NamesAtoms(extension) {
			continue
		}
		t.Run(extension, func(t *testing.T) {
			path := Write(t, t.TempDir(), "whole"+extension, sample)
			topology := Must(ReadTopology(path))(t)
			Equal(t, "atoms", len(topology.Atoms), 2)
			Equal(t, "residues", len(topology.Residues), 1)
			Equal(t, "the second atom", topology.Describe(1), "CA of GLY 1")
		})
	}
}

func TestEachTrajectoryReadsItsSampleAndNoCutOfItMisreads(t *testing.T) {
	for extension, sample := range samples {
		if !HasFrames(extension) {
			continue
		}
		t.Run(extension, func(t *testing.T) {
			dir := t.TempDir()
			frames := Must(readAll(Write(t, dir, "whole"+extension, sample)))(t)
			Equal(t, "frames", len(frames), 2)
			cell := frames[1].Cell.Parameters()
			Tolerance{Abs: 1e-5}.Check(t, "cell", cell[:], []float64{40, 50, 60, 90, 90, 90})
			for end := range len(sample) + 1 {
				checkCut(t, dir, extension, sample[:end])
			}
		})
	}
}

// checkCut fails if the start of a sample gives a wrong frame, or an error without the file's name.
func checkCut(t *testing.T, dir, extension string, start []byte) {
	name := "cut" + extension
	frames, err := readAll(Write(t, dir, name, start))
	if err != nil {
		Refused(t, err, name)
	}
	for _, f := range frames {
		want := sampleXYZ
		// Nothing in an mmCIF file says how many atoms its first model has.
		if extension == ".cif" && len(frames) == 1 {
			want = want[:len(f.XYZ)]
		}
		Equal(t, fmt.Sprintf("a frame of the first %d bytes", len(start)), f.XYZ, want)
	}
}

func TestABinaryTrajectoryIsKnownUnderAnyOtherName(t *testing.T) {
	dir := t.TempDir()
	files := map[string][]byte{
		".xtc": xtcBytes(t, sampleXYZ),
		".nc":  samples[".nc"],
		".dcd": samples[".dcd"],
		".trr": samples[".trr"],
	}
	for extension, data := range files {
		want := Must(readAll(Write(t, dir, "prod"+extension, data)))(t)
		for _, name := range []string{"prod.mdcrd", "prod.crd", "prod.trj", "mdcrd"} {
			got := Must(readAll(Write(t, dir, name, data)))(t)
			Equal(t, extension+" as "+name, got, want)
		}
	}
}

func TestFormatsThatCannotBeReadGetAdvice(t *testing.T) {
	dir := t.TempDir()
	_, err := ReadTopology(Write(t, dir, "md.tpr", "\x00\x00\x00\x0fVERSION"))
	Refused(t, err, "md.tpr", "GROMACS", "gmx editconf")
	_, err = readAll(Write(t, dir, "prod.mdcrd", "title\n   1.000   2.000   3.000\n"))
	Refused(t, err, "prod.mdcrd", "NetCDF", "cpptraj")
	_, err = readAll(Write(t, dir, "notes.txt", "a"))
	Refused(t, err, "notes.txt", ".xtc")
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	// The PDB file is longer than the part from which the kind of line end is learnt.
	model := pdbAtom("N", "", 0) + pdbAtom("CA", "", 1.5) + "ENDMDL\n"
	texts := map[string]string{".pdb": strings.Repeat(model, 800)}
	for _, extension := range []string{".gro", ".cif", ".psf", ".prmtop"} {
		texts[extension] = string(samples[extension])
	}
	toReturns := strings.NewReplacer("\r\n", "\r", "\n", "\r")
	dir := t.TempDir()
	for extension, text := range texts {
		usual := Write(t, dir, "usual"+extension, text)
		returns := Write(t, dir, "returns"+extension, toReturns.Replace(text))
		Equal(t, extension, Must(ReadTopology(returns))(t), Must(ReadTopology(usual))(t))
		if HasFrames(usual) {
			Equal(t, extension, Must(readAll(returns))(t), Must(readAll(usual))(t))
		}
	}
	doubled := Write(t, dir, "doubled.gro", strings.ReplaceAll(texts[".gro"], "\r", "\r\r"))
	Equal(t, "frames with stray returns", len(Must(readAll(doubled))(t)), 2)
}

func TestPDBFaultsNameThePlace(t *testing.T) {
	first := pdbAtom("N", "", 0)
	good := first + pdbAtom("CA", "", 1.5)
	halfARecord := good[:len(good)-9]
	cases := []struct{ text, want string }{
		{halfARecord, "line 2"},
		{strings.Replace(good, "1.500", "1,500", 1), `line 2: columns 31-38 hold "1,500"`},
		{good + "ENDMDL\n" + first, "cut short in frame 2"},
		{good + "ENDMDL\n" + halfARecord, "cut short in frame 2"},
		{good + "ENDMDL\n" + halfARecord + "\nEND\n", "frame 2: line 5"},
		{"REMARK nothing\n", "holds no frames"},
		{good + strings.Repeat("\x00", 1<<17) + good, "not text"},
	}
	dir := t.TempDir()
	for _, c := range cases {
		_, err := readAll(Write(t, dir, "bad.pdb", c.text))
		Refused(t, err, "bad.pdb", c.want)
	}
}
