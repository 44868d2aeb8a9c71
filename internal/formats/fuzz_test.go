package formats

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

func FuzzGRO(f *testing.F)    { fuzzFormat(f, ".gro", samples[".gro"]) }
func FuzzCIF(f *testing.F)    { fuzzFormat(f, ".cif", samples[".cif"]) }
func FuzzTRR(f *testing.F)    { fuzzFormat(f, ".trr", samples[".trr"]) }
func FuzzDCD(f *testing.F)    { fuzzFormat(f, ".dcd", samples[".dcd"]) }
func FuzzNetCDF(f *testing.F) { fuzzFormat(f, ".nc", samples[".nc"]) }
func FuzzPSF(f *testing.F)    { fuzzFormat(f, ".psf", samples[".psf"]) }
func FuzzPrmtop(f *testing.F) { fuzzFormat(f, ".prmtop", samples[".prmtop"]) }

func FuzzPDB(f *testing.F) {
	const cell = "CRYST1   40.000   40.000   40.000  90.00  90.00  90.00\n"
	fuzzFormat(f, ".pdb", []byte(cell+pdbAtom("N", "A", 0)+"ENDMDL\n"))
}

func FuzzXTC(f *testing.F) {
	x := exampleFrames(f)[0].XYZ
	packed := xtcBytes(f, x[:3*20])
	plain := xtcBytes(f, x[:3*3])
	fuzzFormat(f, ".xtc", packed, plain)
}

func FuzzResidueJSON(f *testing.F) {
	residue := jsonResidue(2, `[[1,2,3]],[[4,5,6]]`)
	fuzzFormat(f, ".json", []byte(jsonObject(residue)))
}

// fuzzFormat feeds any bytes to a format's readers. They may refuse them. They may not panic, hang,
// or make more of them than so many bytes can hold.
func fuzzFormat(f *testing.F, extension string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	fuzzed := byExtension[extension]
	f.Fuzz(func(t *testing.T, data []byte) {
		if fuzzed.namesAtoms() {
			checkTopologyIsBounded(t, fuzzed, data)
		}
		if fuzzed.hasFrames() {
			checkFramesAreBounded(t, fuzzed, data)
		}
	})
}

func checkTopologyIsBounded(t *testing.T, f format, data []byte) {
	topology, err := f.readTopology(bufio.NewReader(bytes.NewReader(data)))
	if err == nil && len(topology.Atoms) > len(data) {
		t.Fatalf("%d atoms came from %d bytes", len(topology.Atoms), len(data))
	}
}

func checkFramesAreBounded(t *testing.T, f format, data []byte) {
	decoder, err := f.newDecoder(bufio.NewReader(bytes.NewReader(data)))
	if err != nil {
		return
	}
	if closer, ok := decoder.(io.Closer); ok {
		defer closer.Close()
	}
	var frame codec.Frame
	for frames := 0; err == nil; frames++ {
		err = decoder.Next(&frame)
		if room := cap(frame.XYZ); frames > len(data) || room > 32*len(data)+64 {
			t.Fatalf("%d frames of %d coordinates came from %d bytes", frames, room, len(data))
		}
	}
}
