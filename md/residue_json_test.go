package md

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// residueFile writes frames as the LD-FPG scripts do. The keys come in the order of text: 1, 10, 11, … 2.
func residueFile(t testing.TB, p *Protein, frames [][]float32) []byte {
	file := map[string]any{}
	for _, r := range p.Residues {
		var coordinates [][][]float32
		for _, x := range frames {
			coordinates = append(coordinates, slices.Collect(slices.Chunk(x[3*r.First:3*r.End], 3)))
		}
		file[r.Number] = map[string]any{"resname": r.Name, jsonCoordinates: coordinates, "torsion_atoms": map[string]any{"phi": nil}}
	}
	return Must(json.MarshalIndent(file, "", " "))(t)
}

func TestResidueJSONGivesTheFramesInAtomOrder(t *testing.T) {
	p, topology, frames := exampleFrames(t, 7)
	path := Write(t, t.TempDir(), "my_protein.json", residueFile(t, p, frames))
	Equal(t, "frames", Must(visitAll(t, topology, Scan{Runs: []string{path}}))(t), frames)

	r := Must(Open(path))(t)
	defer r.Close()
	r.decoder.(*residueJSON).blockFrames = 3
	var f Frame
	for i, want := range frames {
		OK(t, r.Next(&f))
		Equal(t, fmt.Sprint("frame ", i, " in blocks"), f.XYZ, want)
	}
}

func TestResidueJSONFaultsNameThePlace(t *testing.T) {
	residue := func(frames string) string { return `{"` + jsonCoordinates + `": [` + frames + `]}` }
	for text, want := range map[string][]string{
		`{"1": ` + residue(`[[1,2,3]]`):                                          {"cut short"},
		`{"1": ` + residue(`[[1,2,3]], [[1,2,3],[4,5,6]]`) + `}`:                 {"/1/", "2 atoms in frame 2"},
		`{"1": ` + residue(`[[1,2,3]]`) + `, "2": ` + residue(``) + `}`:          {`"/2"`, "0 frames"},
		`{"1": ` + residue(`[[1,2]]`) + `}`:                                      {"three coordinates"},
		`{"1": ` + residue(`[[1,2,NaN]]`) + `}`:                                  {"byte", "not valid JSON", "export the file again"},
		`{"1": ` + residue(`[[1,2,3]]`) + `, "1": ` + residue(`[[1,2,3]]`) + `}`: {"duplicate"},
		`{"0": {"backbone": [0, 1]}}`:                                            {"condensed_residues.json"},
		`[]`:                                                                     {"my_protein.json"},
	} {
		_, err := readAll(Write(t, t.TempDir(), "in.json", text))
		Refused(t, err, append(want, "in.json")...)
	}
}

func FuzzResidueJSON(f *testing.F) {
	f.Add([]byte(`{"2": {"` + jsonCoordinates + `": [[[1,2,3]],[[4,5,6]]], "x": [null]}}`))
	fuzzFormat(f, ".json")
}
