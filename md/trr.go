package md

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
)

const trrMagic = 1993

// trrHeader gives the bytes of each block that follows, in the blocks' order.
type trrHeader struct {
	Magic                    int32
	_                        [2]int32
	_                        [12]byte // "GMX_trn_file"
	_                        [2]int32
	Box, Virial, Pressure    uint32
	_                        [2]int32
	XYZ, Velocities, Forces  uint32
	Atoms, Step, EnergyTerms int32
}

type trrDecoder struct {
	in     *source
	buffer bytes.Buffer
	first  Cell // for frames that have none
}

func newTRRDecoder(in *source) (decoder, error) { return &trrDecoder{in: in}, nil }

// width returns the bytes of a number, which only the blocks' sizes tell, or 0 if they disagree.
func (h *trrHeader) width() int64 {
	for _, width := range []int64{4, 8} {
		fits := func(size uint32, numbers int64) bool { return size == 0 || int64(size) == width*numbers }
		n := 3 * int64(h.Atoms)
		if fits(h.Box, 9) && fits(h.Virial, 9) && fits(h.Pressure, 9) && fits(h.XYZ, n) && fits(h.Velocities, n) && fits(h.Forces, n) {
			return width
		}
	}
	return 0
}

// next passes over the frames that have only velocities or forces.
func (d *trrDecoder) next(f *Frame) error {
	for {
		var h trrHeader
		if err := binary.Read(d.in, binary.BigEndian, &h); err != nil {
			return err
		}
		width := h.width()
		if h.Magic != trrMagic || width == 0 {
			return errors.New("no TRR frame starts here; the file is damaged or in another format than its name says")
		}
		if err := checkAtomCount(int(h.Atoms)); err != nil {
			return err
		}
		box := 2 * width // after the time and lambda
		xyz := box + int64(h.Box+h.Virial+h.Pressure)
		data, err := take(d.in, &d.buffer, xyz+int64(h.XYZ))
		if err == nil {
			_, err = d.in.Discard(int(h.Velocities) + int(h.Forces))
		}
		if err != nil {
			return within(err)
		}
		if h.XYZ > 0 {
			f.Cell = d.first
			for i := range int64(h.Box) / width {
				f.Cell[i] = nanometre * reals{data[box:], binary.BigEndian, int(width)}.at(int(i))
			}
			d.first = cmp.Or(d.first, f.Cell)
			reals{data[xyz:], binary.BigEndian, int(width)}.fill(f, nanometre)
			return nil
		}
	}
}
