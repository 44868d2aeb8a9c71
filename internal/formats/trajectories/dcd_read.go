package trajectories

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

const (
	dcdSignature   = "CORD"
	dcdHeaderBytes = 84 // the signature and a dcdControl
	// dcdBorrowedVersion is what NAMD, VMD, OpenMM and most libraries give as their CHARMM version.
	dcdBorrowedVersion = 24
	// dcdAnyLength stands for the length of a record that the header does not fix.
	dcdAnyLength = -1
)

var errDCDDamaged = errors.New("a record has another length than the header implies; " +
	"the file is damaged or not a DCD trajectory, so copy or export it again")

// dcdControl is the header's twenty numbers.
type dcdControl struct {
	Frames        int32
	FirstTimeStep int32
	Interval      int32 // the time steps between frames
	TimeSteps     int32
	_             [4]int32
	FixedAtoms    int32
	TimeStep      float32
	HasCell       int32
	HasFourthAxis int32
	HasCharges    int32
	_             [6]int32
	Version       int32 // 0 for X-PLOR, which has no cell, fourth axis or charges
}

// dcdDecoder reads a DCD file, which is a series of Fortran records.
type dcdDecoder struct {
	in          *bufio.Reader
	buffer      bytes.Buffer
	order       binary.ByteOrder
	markerBytes int // of the length that stands before and after each record

	control dcdControl
	atoms   int
	// If some atoms are fixed, only the first frame has them all. Later ones have the free atoms.
	freeAtoms  []int
	firstFrame []float32
}

// NewDCDDecoder reads the frames of a DCD file, in either byte order.
func NewDCDDecoder(in *bufio.Reader) (codec.Decoder, error) {
	// A file that is too short for this is refused below, for lack of the signature.
	start, _ := in.Peek(8 + len(dcdSignature))
	markerBytes := bytes.Index(start, []byte(dcdSignature))
	if markerBytes != 4 && markerBytes != 8 {
		return nil, errors.New("does not start as a DCD file of coordinates does; " +
			"it holds velocities, or is in another format than its name says")
	}
	d := &dcdDecoder{in: in, order: binary.BigEndian, markerBytes: markerBytes}
	if start[0] == dcdHeaderBytes {
		d.order = binary.LittleEndian
	}
	if err := d.readHeader(); err != nil {
		return nil, codec.InHeader(err)
	}
	return d, nil
}

func (d *dcdDecoder) readHeader() error {
	if err := d.readControl(); err != nil {
		return err
	}
	if err := d.skipRecord(); err != nil { // the title
		return err
	}
	count, err := d.record(4)
	if err != nil {
		return err
	}
	d.atoms = int(d.order.Uint32(count))
	if err := codec.CheckAtomCount(d.atoms); err != nil {
		return err
	}
	if d.control.FixedAtoms == 0 {
		return nil
	}
	return d.readFreeAtoms()
}

func (d *dcdDecoder) readControl() error {
	header, err := d.record(dcdHeaderBytes)
	if err != nil {
		return err
	}
	if _, err := binary.Decode(header[len(dcdSignature):], d.order, &d.control); err != nil {
		return err
	}
	if d.control.Version == 0 {
		d.control.HasCell = 0
		d.control.HasFourthAxis = 0
		d.control.HasCharges = 0
	}
	return nil
}

func (d *dcdDecoder) readFreeAtoms() error {
	fixed := int(d.control.FixedAtoms)
	if fixed < 0 || fixed >= d.atoms {
		return errDCDDamaged
	}
	serials, err := d.record(4 * (d.atoms - fixed))
	if err != nil {
		return err
	}
	for serial := range slices.Chunk(serials, 4) {
		atom := int(d.order.Uint32(serial)) - 1
		if atom < 0 || atom >= d.atoms {
			return errDCDDamaged
		}
		d.freeAtoms = append(d.freeAtoms, atom)
	}
	return nil
}

// record returns the content of the next record, which must have the wanted length. The content is
// valid until the next read.
func (d *dcdDecoder) record(want int) ([]byte, error) {
	marker, err := readBytes(d.in, &d.buffer, int64(d.markerBytes))
	if err != nil {
		return nil, err
	}
	length := d.lengthIn(marker)
	possible := length >= 0 && length <= 4*codec.MaxAtoms
	wanted := want == dcdAnyLength || length == int64(want)
	if !possible || !wanted {
		return nil, errDCDDamaged
	}
	data, err := readBytes(d.in, &d.buffer, length+int64(d.markerBytes))
	if err != nil {
		return nil, err
	}
	if d.lengthIn(data[length:]) != length {
		return nil, errDCDDamaged
	}
	return data[:length], nil
}

func (d *dcdDecoder) skipRecord() error {
	_, err := d.record(dcdAnyLength)
	return err
}

func (d *dcdDecoder) lengthIn(marker []byte) int64 {
	if d.markerBytes == 4 {
		return int64(d.order.Uint32(marker))
	}
	return int64(d.order.Uint64(marker))
}

func (d *dcdDecoder) ClaimedFrames() int { return int(d.control.Frames) }

func (d *dcdDecoder) Next(f *codec.Frame) error {
	if atEnd(d.in) {
		return io.EOF
	}
	cell, err := d.readCell()
	if err != nil {
		return err
	}
	f.Cell = cell
	for axis := range 3 {
		if err := d.readAxis(f, axis); err != nil {
			return err
		}
	}
	for _, present := range []int32{d.control.HasFourthAxis, d.control.HasCharges} {
		if present != 1 {
			continue
		}
		if err := d.skipRecord(); err != nil {
			return err
		}
	}
	if d.freeAtoms != nil && d.firstFrame == nil {
		d.firstFrame = slices.Clone(f.XYZ)
	}
	return nil
}

// readAxis reads one coordinate of every atom that the frame stores.
func (d *dcdDecoder) readAxis(f *codec.Frame, axis int) error {
	onlyFree := d.firstFrame != nil
	stored := d.atoms
	if onlyFree {
		stored = len(d.freeAtoms)
	}
	data, err := d.record(4 * stored)
	if err != nil {
		return err
	}
	// Memory is set aside only now that the file has shown that it holds so many atoms.
	if axis == 0 {
		codec.Resize(f, d.atoms)
		copy(f.XYZ, d.firstFrame)
	}
	values := reals{data: data, order: d.order, width: 4}
	for i := range stored {
		atom := i
		if onlyFree {
			atom = d.freeAtoms[i]
		}
		f.XYZ[3*atom+axis] = float32(values.at(i))
	}
	return nil
}

func (d *dcdDecoder) readCell() (periodic.Cell, error) {
	if d.control.HasCell == 0 {
		return periodic.Cell{}, nil
	}
	data, err := d.record(6 * 8)
	if err != nil {
		return periodic.Cell{}, err
	}
	values := reals{data: data, order: d.order, width: 8}
	return dcdCell(values, d.control.Version > dcdBorrowedVersion), nil
}

// dcdCell interprets the six numbers a, γ, b, β, α, c. Programs write the angles as cosines or in
// degrees. CHARMM itself writes the lower half of a symmetric matrix of edges in the same places.
// The file does not say which it is, so the values must.
func dcdCell(values reals, fromCHARMM bool) periodic.Cell {
	a, b, c := values.at(0), values.at(2), values.at(5)
	alpha, beta, gamma := values.at(4), values.at(3), values.at(1)
	least, most := min(alpha, beta, gamma), max(alpha, beta, gamma)

	areCosines := least >= -1 && most <= 1
	if areCosines {
		degrees := func(cos float64) float64 { return math.Acos(cos) * 180 / math.Pi }
		return periodic.CellOf([6]float64{a, b, c, degrees(alpha), degrees(beta), degrees(gamma)})
	}
	cannotBeDegrees := least <= 0 || most >= 180
	likelyMatrix := fromCHARMM && most < min(a, b, c)/2 && least < 60
	if cannotBeDegrees || likelyMatrix {
		return periodic.Cell{
			a, gamma, beta,
			gamma, b, alpha,
			beta, alpha, c,
		}
	}
	return periodic.CellOf([6]float64{a, b, c, alpha, beta, gamma})
}
