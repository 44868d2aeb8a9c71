package formats

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/formats/trajectories"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// sampleXYZ is a frame of every sample.
var sampleXYZ = []float32{10, 20, 30, 15, 25, -35}

// samples has a file in each format, written from its specification. Each has the atoms N and CA of
// GLY 1 if it can, and two frames in a box of 40 × 50 × 60 Å if it can.
var samples = map[string][]byte{
	".gro":    []byte(groFrame + groFrame + "\r\n"),
	".cif":    []byte(cifSample),
	".psf":    []byte(psfSample),
	".prmtop": []byte(prmtopSample),
	".trr":    trrSample(),
	".dcd":    dcdSample(),
	".nc":     netCDFSample(),
}

const groFrame = "\r\n" +
	" 2\r\n" +
	"    1GLY      N    1   1.00000   2.00000   3.00000\r\n" +
	"    1GLY     CA    2   1.50000   2.50000  -3.50000  0.1\r\n" +
	" 4 5 6\r\n"

const cifSample = `data_x
_struct.title
;loop_
_atom_site.id
;
_cell.length_a 40 _cell.length_b 50 _cell.length_c 60
_cell.angle_alpha 90 _cell.angle_beta 90 _cell.angle_gamma 90
LOOP_ _atom_site.label_atom_id _atom_site.label_comp_id
_atom_site.label_seq_id _atom_site.label_alt_id
_atom_site.Cartn_z _atom_site.Cartn_x _atom_site.Cartn_y _atom_site.pdbx_PDB_model_num
N GLY 1 . 30 10 20 1 # a comment
'CA' "GLY" 1 A -35
15 25 1 CA GLY 1 B 0 0 0 1
N GLY 1 . 30 10 20 2 CA GLY 1 . -35 15 25 2`

const psfSample = `PSF EXT

 1 !NTITLE
* has !NATOM in it

 2 !NATOM
 1 PROA 1 GLY N NH3 -0.3 14.0 0
 2 PROA 1 GLY CA CT2 0.1 12.0 0
`

const prmtopSample = `%FLAG POINTERS
%FORMAT(12I2)
 2 0 0 0 0 0 0 0 0 0 0 1
%FLAG ATOM_NAME
%COMMENT x
%FORMAT(20a4)
N   CA
%FLAG RESIDUE_LABEL
%FORMAT(20a4)
` + "GLY \n" + `%FLAG RESIDUE_POINTER
%FORMAT(10I8)
       1
`

// bigEndian encodes some values. An int takes four bytes, and a string is its bytes.
func bigEndian(values ...any) []byte {
	var data bytes.Buffer
	for _, value := range values {
		switch v := value.(type) {
		case string:
			value = []byte(v)
		case int:
			value = int32(v)
		}
		if err := binary.Write(&data, binary.BigEndian, value); err != nil {
			panic(err)
		}
	}
	return data.Bytes()
}

// trrSample has a frame of velocities alone before each frame of coordinates.
func trrSample() []byte {
	const magic, atoms = 1993, 2
	header := func(boxBytes, xyzBytes, velocityBytes int) []byte {
		return bigEndian(magic, 13, 12, "GMX_trn_file",
			0, 0, boxBytes, 0, 0, 0, 0, xyzBytes, velocityBytes, 0, atoms, 0, 0)
	}
	inSinglePrecision := bigEndian(header(0, 0, 24),
		[]float32{0, 0}, // the time and lambda
		make([]float32, 3*atoms))
	inDoublePrecision := bigEndian(header(72, 48, 0),
		[]float64{0, 0},
		[]float64{4, 0, 0, 0, 5, 0, 0, 0, 6},
		[]float64{1, 2, 3, 1.5, 2.5, -3.5})
	return slices.Repeat(slices.Concat(inSinglePrecision, inDoublePrecision), 2)
}

// dcdSample counts more frames than it has, and gives its angles as cosines.
func dcdSample() []byte {
	record := func(values ...any) []byte {
		content := bigEndian(values...)
		return bigEndian(len(content), content, len(content))
	}
	const frames, hasCell, version = 0, 10, 19 // positions among the header's numbers
	const titleLines, atoms = 0, 2
	control := [20]int32{frames: 7, hasCell: 1, version: 24}
	header := slices.Concat(record("CORD", control), record(titleLines), record(atoms))
	frame := slices.Concat(
		record([]float64{40, 0, 50, 90e-17, 0, 60}),
		record([]float32{10, 15}),
		record([]float32{20, 25}),
		record([]float32{30, -35}))
	return slices.Concat(header, frame, frame)
}

// netCDFSample counts more frames than it has, and its coordinates have a scale factor.
func netCDFSample() []byte {
	const dimensionTag, variableTag, attributeTag = 10, 11, 12
	const frame, atom, spatial = 0, 1, 2 // the dimensions
	const float, claimedFrames, recordStart = 5, 7, 252
	name := func(text string) []byte {
		padding := strings.Repeat("_", (4-len(text)%4)%4)
		return bigEndian(len(text), text, padding)
	}
	noAttributes := bigEndian(0, 0)
	scaledByFive := bigEndian(attributeTag, 1, name("scale_factor"), float, 1, float32(5))

	// A variable has a name, dimensions, attributes, a type, a size and an offset.
	header := bigEndian("CDF\x01", claimedFrames,
		dimensionTag, 3, name("f"), 0, name("a"), 2, name("s"), 3,
		noAttributes,
		variableTag, 3,
		name("coordinates"), 3, frame, atom, spatial, scaledByFive, float, 24, recordStart,
		name("cell_lengths"), 2, frame, spatial, noAttributes, float, 12, recordStart+24,
		name("cell_angles"), 2, frame, spatial, noAttributes, float, 12, recordStart+36)
	gap := make([]byte, recordStart-len(header))
	record := bigEndian([]float32{2, 4, 6, 3, 5, -7}, []float32{40, 50, 60}, []float32{90, 90, 90})
	return slices.Concat(header, gap, record, record)
}

// pdbAtom returns the record of an atom of GLY A 1 on the x axis.
func pdbAtom(name, alternate string, x float64) string {
	return fmt.Sprintf("ATOM  ***** %-4s%1sGLY A   1    %8.3f   0.000   0.000\n", name, alternate, x)
}

// xtcBytes encodes some frames.
func xtcBytes(t rapid.TB, frames ...[]float32) []byte {
	var data bytes.Buffer
	out := bufio.NewWriter(&data)
	encoder := trajectories.NewXTCEncoder(out, codec.Ensemble{})
	for _, x := range frames {
		OK(t, encoder.Write(x))
	}
	OK(t, out.Flush())
	return data.Bytes()
}

// readAll returns a file's frames, as far as they can be read.
func readAll(path string) ([]codec.Frame, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var frames []codec.Frame
	for {
		var f codec.Frame
		err := r.Next(&f)
		if errors.Is(err, io.EOF) {
			return frames, nil
		}
		if err != nil {
			return frames, err
		}
		frames = append(frames, f)
	}
}

// exampleFrames returns the frames of the embedded example.
func exampleFrames(t testing.TB) []codec.Frame {
	_, trajectory := Example(t)
	return Must(readAll(trajectory))(t)
}
