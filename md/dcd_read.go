package md

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

const (
	dcdHeaderBytes = 84
	// NAMD, VMD, OpenMM and most libraries give this as their CHARMM version.
	dcdBorrowedVersion = 24
)

var errDCDDamaged = errors.New("a record has another length than the header implies; the file is damaged or not a DCD trajectory, so copy or export it again")

// dcdControl is the header's twenty numbers.
type dcdControl struct {
	Frames, FirstStep, Interval, Steps int32
	_                                  [4]int32
	Fixed                              int32
	TimeStep                           float32
	HasCell, FourD, Charges            int32
	_                                  [6]int32
	Version                            int32 // 0 for X-PLOR, which has none of the three options
}

type dcdDecoder struct {
	dcdControl
	in     *source
	order  binary.ByteOrder
	marker int // the bytes of a Fortran record's length
	buffer bytes.Buffer
	atoms  int
	free   []int     // the atoms that move, if some are fixed
	first  []float32 // the only frame that has the fixed ones
}

func newDCDDecoder(in *source) (decoder, error) {
	d := &dcdDecoder{in: in, order: binary.LittleEndian}
	start, _ := in.Peek(12) // a file too short for it has no signature
	if d.marker = bytes.Index(start, []byte("CORD")); d.marker != 4 && d.marker != 8 {
		return nil, errors.New("does not start as a DCD file of coordinates does; it holds velocities, or is in another format than its name says")
	}
	if start[0] != dcdHeaderBytes {
		d.order = binary.BigEndian
	}
	return d, inHeader(d.readHeader())
}

func (d *dcdDecoder) readHeader() error {
	data, err := d.record(dcdHeaderBytes)
	if err != nil {
		return err
	}
	if _, err := binary.Decode(data[4:], d.order, &d.dcdControl); err != nil {
		return err
	}
	if d.Version == 0 {
		d.HasCell, d.FourD, d.Charges = 0, 0, 0
	}
	if _, err := d.record(anyLength); err != nil { // the title
		return err
	}
	if data, err = d.record(4); err != nil {
		return err
	}
	d.atoms = int(d.order.Uint32(data))
	if err := checkAtomCount(d.atoms); err != nil || d.Fixed == 0 {
		return err
	}
	if d.Fixed < 0 || int(d.Fixed) >= d.atoms {
		return errDCDDamaged
	}
	if data, err = d.record(4 * (d.atoms - int(d.Fixed))); err != nil {
		return err
	}
	for number := range slices.Chunk(data, 4) {
		if d.free = append(d.free, int(d.order.Uint32(number))-1); uint(d.free[len(d.free)-1]) >= uint(d.atoms) {
			return errDCDDamaged
		}
	}
	return nil
}

const anyLength = -1

// record reads a Fortran record, which has its length before it and after.
func (d *dcdDecoder) record(want int) ([]byte, error) {
	length := func(marker []byte) int64 {
		if d.marker == 4 {
			return int64(d.order.Uint32(marker))
		}
		return int64(d.order.Uint64(marker))
	}
	data, err := take(d.in, &d.buffer, int64(d.marker))
	if err != nil {
		return nil, err
	}
	n := length(data)
	if n < 0 || n > 4*MaxAtoms || want != anyLength && n != int64(want) {
		return nil, errDCDDamaged
	}
	if data, err = take(d.in, &d.buffer, n+int64(d.marker)); err != nil {
		return nil, err
	}
	if length(data[n:]) != n {
		return nil, errDCDDamaged
	}
	return data[:n], nil
}

func (d *dcdDecoder) claimed() int { return int(d.Frames) }

func (d *dcdDecoder) next(f *Frame) error {
	if _, err := d.in.Peek(1); errors.Is(err, io.EOF) {
		return io.EOF
	}
	if f.Cell = (Cell{}); d.HasCell != 0 {
		data, err := d.record(6 * 8)
		if err != nil {
			return err
		}
		f.Cell = d.cell(reals{data, d.order, 8})
	}
	stored := d.atoms
	if d.first != nil {
		stored = len(d.free)
	}
	for axis := range 3 {
		data, err := d.record(4 * stored)
		if err != nil {
			return err
		}
		if axis == 0 {
			f.resize(d.atoms)
			copy(f.XYZ, d.first)
		}
		for i := range stored {
			atom := i
			if d.first != nil {
				atom = d.free[i]
			}
			f.XYZ[3*atom+axis] = float32(reals{data, d.order, 4}.at(i))
		}
	}
	for _, extra := range []int32{d.FourD, d.Charges} {
		if extra == 1 {
			if _, err := d.record(anyLength); err != nil {
				return err
			}
		}
	}
	if d.first == nil && d.free != nil {
		d.first = slices.Clone(f.XYZ)
	}
	return nil
}

// cell reads a, γ, b, β, α, c. Programs write the angles as cosines or in degrees, and CHARMM itself
// writes the lower half of a symmetric matrix of edges in the same places.
func (d *dcdDecoder) cell(r reals) Cell {
	a, gamma, b, beta, alpha, c := r.at(0), r.at(1), r.at(2), r.at(3), r.at(4), r.at(5)
	least, most := min(alpha, beta, gamma), max(alpha, beta, gamma)
	switch degrees := func(cos float64) float64 { return math.Acos(cos) * 180 / math.Pi }; {
	case least >= -1 && most <= 1:
		return cellOf([6]float64{a, b, c, degrees(alpha), degrees(beta), degrees(gamma)})
	case least <= 0 || most >= 180 || d.Version > dcdBorrowedVersion && most < min(a, b, c)/2 && least < 60:
		return Cell{a, gamma, beta, gamma, b, alpha, beta, alpha, c}
	}
	return cellOf([6]float64{a, b, c, alpha, beta, gamma})
}
