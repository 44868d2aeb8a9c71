package md

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func pdbLine(name, alternate, residue, place string, x float64) string {
	return fmt.Sprintf("ATOM  ***** %-4s%1s%-4s%6s   %8.3f   0.000   0.000\n", name, alternate, residue, place, x)
}

func TestPDBRoundTripKeepsNamesAndOrder(t *testing.T) {
	p, _, frames := exampleFrames(t, 3)
	p.Residues[2].Number, p.Residues[2].Insertion, p.Residues[3].Name = "2", "A", "ILEX"
	path := filepath.Join(t.TempDir(), "ensemble.pdb")
	OK(t, WriteFile(path, p, frames...))
	Equal(t, "topology", Must(OpenSystem(path))(t).Heavy, p.Topology)
	Tolerance{Abs: 6e-4}.Check(t, "coordinates", Must(visitAll(t, path, Scan{}))(t), frames)
}

func TestPDBKeepsProteinHeavyAtomsOnly(t *testing.T) {
	text := "\ufeff" + pdbLine("N", "", "SER", "A   1 ", 0) + pdbLine("CA", "B", "SER", "A   1 ", 1.5) + pdbLine("CA", "A", "SER", "A   1 ", 9) +
		pdbLine("HG", "", "SER", "A   1 ", 2) + pdbLine("1HB", "", "SER", "A   1 ", 2) + pdbLine("C", "", "SER", "A   1 ", 3) +
		pdbLine("CA", "", "CA", "A   2 ", 20) + pdbLine("O", "", "HOH", "A**** ", 30) + pdbLine("O", "", "HOH", "A**** ", 34)
	path := Write(t, t.TempDir(), "a.PDB", strings.ReplaceAll(text, "\n", "\r\n"))
	s := Must(OpenSystem(path))(t)
	Equal(t, "residues", len(s.All.Residues), 4)
	Equal(t, "atoms", s.Heavy.Atoms, []Atom{{"N", "N", 0}, {"CA", "C", 0}, {"C", "C", 0}})
	Equal(t, "coordinates", Must(visitAll(t, path, Scan{}))(t), [][]float32{{0, 0, 0, 1.5, 0, 0, 3, 0, 0}})
}

func TestPDBFaultsNameThePlace(t *testing.T) {
	good, dir := pdbLine("N", "", "GLY", "A   1 ", 0)+pdbLine("CA", "", "GLY", "A   1 ", 1.5), t.TempDir()
	for text, want := range map[string]string{
		good[:len(good)-9]:                          "line 2",
		strings.Replace(good, "1.500", "1,500", 1):  `line 2: columns 31-38 hold "1,500"`,
		good + "ENDMDL\n" + good[:len(good)/2]:      "cut short in frame 2",
		"REMARK nothing\n":                          "holds no frames",
		good + strings.Repeat("\x00", 1<<17) + good: "not text",
	} {
		_, err := readAll(Write(t, dir, "bad.pdb", text))
		Refused(t, err, "bad.pdb", want)
	}
}

func FuzzPDB(f *testing.F) {
	f.Add([]byte("CRYST1   40.000   40.000   40.000  90.00  90.00  90.00\n" + pdbLine("N", "A", "GLY", "A   1 ", 0) + "ENDMDL\n"))
	fuzzFormat(f, ".pdb")
}
