package md

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

const (
	xtcMagic      = 1995
	xtcMagicLarge = 2023 // the same, with a 64-bit byte count
	xtcPlainAtoms = 9    // up to this many atoms are not compressed
	nanometre     = 10   // in ångström
)

var errXTCDamaged = errors.New("the compressed coordinates are damaged; copy the file again, or end before this frame with --stop")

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

// xtcFrame is a frame that was read ahead.
type xtcFrame struct {
	Frame
	bounds xtcBounds
	packed bytes.Buffer
	size   int // of the packed coordinates; 0 if they are plain
	err    error
}

// xtcDecoder reads frames in batches, and unpacks a batch on all cores.
type xtcDecoder struct {
	in    *source
	batch []*xtcFrame
	ready []*xtcFrame
}

// A batch has this many coordinates for each core, within a limit for them all.
const xtcCoreBatch, xtcLargestBatch = 1 << 19, 1 << 24

func newXTCDecoder(in *source) (decoder, error) { return &xtcDecoder{in: in}, nil }

func (d *xtcDecoder) next(f *Frame) error {
	if len(d.ready) == 0 {
		d.readAhead()
	}
	ahead := d.ready[0]
	d.ready, *f, ahead.Frame = d.ready[1:], ahead.Frame, *f
	return ahead.err
}

func (d *xtcDecoder) readAhead() {
	cores, n, coordinates := runtime.GOMAXPROCS(0), 0, 0
	for failed := false; !failed && coordinates < xtcLargestBatch && (coordinates < cores*xtcCoreBatch || n%cores != 0) && n < 256*cores; n++ {
		if n == len(d.batch) {
			d.batch = append(d.batch, &xtcFrame{})
		}
		f := d.batch[n]
		f.err = d.read(f)
		failed, coordinates = f.err != nil, coordinates+len(f.XYZ)
	}
	d.ready = d.batch[:n]
	_ = parallel.Each(context.Background(), n, func(i int) { // that context never ends
		if f := d.ready[i]; f.err == nil && f.size > 0 {
			f.err = f.bounds.unpack(bitReader{data: f.packed.Bytes()}, f.size, f.XYZ)
		}
	})
}

func (d *xtcDecoder) read(f *xtcFrame) error {
	f.size = 0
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

func (d *xtcDecoder) readPacked(f *xtcFrame, atoms int, large bool) error {
	if err := binary.Read(d.in, binary.BigEndian, &f.bounds); err != nil {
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
	if _, err := take(d.in, &f.packed, padded(int64(size))); err != nil {
		return err
	}
	f.packed.Write(make([]byte, bitSlack))
	f.resize(atoms)
	f.size = int(size)
	return nil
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
