package md

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

const (
	xtcMagic      = 1995
	xtcMagicLarge = 2023 // the same, with a 64-bit byte count
	xtcPlainAtoms = 9    // up to this many atoms are not compressed
	nanometre     = 10   // in ångström
)

var errXTCDamaged = errors.New("the compressed coordinates are damaged; copy the file again, or trim it to the frames before")

type xtcHeader struct {
	Magic, Atoms, Step int32
	Time               float32
	Box                [9]float32
	AtomsAgain         int32
}

type xtcBounds struct {
	Precision float32
	Low, High triple
	StepIndex int32
}

type xtcDecoder struct {
	in     *source
	packed bytes.Buffer
}

func newXTCDecoder(in *source) (decoder, error) { return &xtcDecoder{in: in}, nil }

func (d *xtcDecoder) next(f *Frame) error {
	var h xtcHeader
	if err := binary.Read(d.in, binary.BigEndian, &h); err != nil {
		return err
	}
	if h.Magic != xtcMagic && h.Magic != xtcMagicLarge || h.Atoms != h.AtomsAgain {
		return errors.New("no XTC frame starts here; the file is damaged or in another format than its name says")
	}
	atoms := int(h.Atoms)
	if err := checkAtomCount(atoms); err != nil {
		return err
	}
	for i, v := range h.Box {
		f.Cell[i] = nanometre * float64(v)
	}
	if atoms > xtcPlainAtoms {
		return within(d.readPacked(f, atoms, h.Magic == xtcMagicLarge))
	}
	f.resize(atoms)
	err := binary.Read(d.in, binary.BigEndian, f.XYZ)
	for i := range f.XYZ {
		f.XYZ[i] *= nanometre
	}
	return within(err)
}

func (d *xtcDecoder) readPacked(f *Frame, atoms int, large bool) error {
	var bounds xtcBounds
	if err := binary.Read(d.in, binary.BigEndian, &bounds); err != nil {
		return err
	}
	var count [8]byte
	field := count[4:]
	if large {
		field = count[:]
	}
	if _, err := io.ReadFull(d.in, field); err != nil {
		return err
	}
	// An atom takes between 2 bits and 13 bytes. The buffer grows only as far as the file really goes.
	size := binary.BigEndian.Uint64(count[:])
	if size < uint64(atoms/4) || size > uint64(16*atoms) {
		return errXTCDamaged
	}
	d.packed.Reset()
	if _, err := io.CopyN(&d.packed, d.in, int64(size+3)&^3); err != nil {
		return err
	}
	d.packed.Write(make([]byte, bitSlack))
	f.resize(atoms)
	return bounds.unpack(bitReader{data: d.packed.Bytes()}, int(size), f.XYZ)
}

// unpack decodes groups of atoms: a full position, then a run of short steps. The first step's atom
// comes before the full position's in the structure, which suits water.
func (b *xtcBounds) unpack(r bitReader, size int, out []float32) error {
	full, index, run := positionPacking(b.Low, b.High), int(b.StepIndex), 0
	if !(b.Precision > 0) || min(full.sizes[0], full.sizes[1], full.sizes[2]) == 0 {
		return errXTCDamaged
	}
	scale := nanometre / b.Precision
	put := func(at int, x, y, z int32) {
		p := out[3*at : 3*at+3]
		p[0], p[1], p[2] = scale*float32(x), scale*float32(y), scale*float32(z)
	}
	for atom, atoms := 0, len(out)/3; atom < atoms; {
		x, y, z := r.triple(&full)
		outside := uint32(x) >= full.sizes[0]
		x, y, z = x+b.Low[0], y+b.Low[1], z+b.Low[2]
		change := 0
		if r.read(1) == 1 {
			code := int(r.read(5))
			run, change = code/3, code%3-1
		}
		if outside || atom+run >= atoms || run > 0 && (index < xtcFirstRange || index >= len(xtcRanges)) {
			return errXTCDamaged
		}
		put(atom+min(run, 1), x, y, z)
		if run > 0 {
			step := stepPacking(index)
			half := int32(step.sizes[0] / 2)
			for k := range run {
				dx, dy, dz := r.triple(&step)
				x, y, z = x+dx-half, y+dy-half, z+dz-half
				put(atom+k+min(k, 1), x, y, z)
			}
		}
		atom, index = atom+1+run, index+change
		if r.at > 8*size {
			return errXTCDamaged
		}
	}
	if (r.at+7)/8 != size {
		return errXTCDamaged
	}
	return nil
}
