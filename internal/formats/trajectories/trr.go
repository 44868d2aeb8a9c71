package trajectories

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

const trrMagic = 1993

// trrHeader starts each frame. It gives the bytes of each block that follows, in the blocks' order.
// The time and lambda stand between it and the first block.
type trrHeader struct {
	Magic                   int32
	_                       [2]int32
	_                       [12]byte // "GMX_trn_file"
	_                       [2]int32
	Box, Virial, Pressure   uint32
	_                       [2]int32
	XYZ, Velocities, Forces uint32
	Atoms                   int32
	TimeStep                int32
	EnergyTerms             int32
}

// width returns the bytes of a number, which only the blocks' sizes tell, or 0 if they disagree.
func (h *trrHeader) width() int64 {
	for _, width := range []int64{4, 8} {
		matricesFit := absentOrOfSize(9*width, h.Box, h.Virial, h.Pressure)
		vectorsFit := absentOrOfSize(3*int64(h.Atoms)*width, h.XYZ, h.Velocities, h.Forces)
		if matricesFit && vectorsFit {
			return width
		}
	}
	return 0
}

func absentOrOfSize(size int64, blocks ...uint32) bool {
	for _, block := range blocks {
		if block != 0 && int64(block) != size {
			return false
		}
	}
	return true
}

type trrDecoder struct {
	in        *bufio.Reader
	buffer    bytes.Buffer
	firstCell periodic.Cell // for the frames that have none
}

// NewTRRDecoder reads the frames of a TRR file, in single or double precision.
func NewTRRDecoder(in *bufio.Reader) (codec.Decoder, error) { return &trrDecoder{in: in}, nil }

// Next passes over the frames that have only velocities or forces.
func (d *trrDecoder) Next(f *codec.Frame) error {
	for {
		header, err := d.readHeader()
		if err != nil {
			return err
		}
		box, xyz, err := d.readBlocks(header)
		if err != nil {
			return err
		}
		if xyz.count() == 0 {
			continue
		}
		f.Cell = d.firstCell
		for i := range box.count() {
			f.Cell[i] = codec.Nanometre * box.at(i)
		}
		d.firstCell = cmp.Or(d.firstCell, f.Cell)
		xyz.fill(f, codec.Nanometre)
		return nil
	}
}

func (d *trrDecoder) readHeader() (*trrHeader, error) {
	var h trrHeader
	if err := binary.Read(d.in, binary.BigEndian, &h); err != nil {
		return nil, err
	}
	if h.Magic != trrMagic || h.width() == 0 {
		return nil, errors.New("no TRR frame starts here; " +
			"the file is damaged or in another format than its name says")
	}
	if err := codec.CheckAtomCount(int(h.Atoms)); err != nil {
		return nil, err
	}
	return &h, nil
}

// readBlocks reads the rest of a frame. A block that the frame lacks comes back empty.
func (d *trrDecoder) readBlocks(h *trrHeader) (box, xyz reals, err error) {
	width := h.width()
	boxStart := 2 * width // after the time and lambda
	xyzStart := boxStart + int64(h.Box+h.Virial+h.Pressure)
	data, err := readBytes(d.in, &d.buffer, xyzStart+int64(h.XYZ))
	if err != nil {
		return reals{}, reals{}, err
	}
	if _, err := d.in.Discard(int(h.Velocities) + int(h.Forces)); err != nil {
		return reals{}, reals{}, codec.InFrame(err)
	}
	box = bigEndianReals(data[boxStart:][:h.Box], width)
	xyz = bigEndianReals(data[xyzStart:], width)
	return box, xyz, nil
}
