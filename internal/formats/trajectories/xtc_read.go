package trajectories

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"runtime"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/parallel"
)

const (
	xtcMagic      = 1995
	xtcMagicLarge = 2023 // the same format, with a byte count of 64 bits
	xtcPlainAtoms = 9    // up to this many atoms are not packed
)

// The limits of a batch of frames.
const (
	xtcCoordinatesPerCore = 1 << 19
	xtcMostCoordinates    = 1 << 24
	xtcFramesPerCore      = 256
)

// xtcHeader starts each frame.
type xtcHeader struct {
	Magic      int32
	Atoms      int32
	TimeStep   int32
	Time       float32
	Box        [9]float32
	AtomsAgain int32
}

// xtcFrame is a frame that was read ahead.
type xtcFrame struct {
	codec.Frame
	bounds      xtcBounds
	packed      bytes.Buffer
	packedBytes int // 0 if the coordinates are plain
	err         error
}

// xtcDecoder reads frames in batches, and unpacks a batch on all cores.
type xtcDecoder struct {
	in    *bufio.Reader
	batch []*xtcFrame // kept from one batch to the next, for their memory
	ready []*xtcFrame // the part of the batch that is not yet handed out
}

// NewXTCDecoder reads the frames of an XTC file.
func NewXTCDecoder(in *bufio.Reader) (codec.Decoder, error) { return &xtcDecoder{in: in}, nil }

func (d *xtcDecoder) Next(f *codec.Frame) error {
	if len(d.ready) == 0 {
		d.ready = d.readBatch()
		unpackAll(d.ready)
	}
	next := d.ready[0]
	d.ready = d.ready[1:]
	// The caller's memory takes the place of the frame's, which saves a copy.
	*f, next.Frame = next.Frame, *f
	return next.err
}

// readBatch returns at least one frame. A frame with an error, or the end of the file, is the last.
func (d *xtcDecoder) readBatch() []*xtcFrame {
	cores := runtime.GOMAXPROCS(0)
	frames := 0
	coordinates := 0
	for !xtcBatchIsFull(frames, coordinates, cores) {
		if frames == len(d.batch) {
			d.batch = append(d.batch, &xtcFrame{})
		}
		f := d.batch[frames]
		frames++
		f.err = d.readFrame(f)
		if f.err != nil {
			break
		}
		coordinates += len(f.XYZ)
	}
	return d.batch[:frames]
}

// xtcBatchIsFull reports whether a batch has reached a limit, or gives every core the same number
// of frames and enough to do.
func xtcBatchIsFull(frames, coordinates, cores int) bool {
	atLimit := coordinates >= xtcMostCoordinates || frames >= cores*xtcFramesPerCore
	enough := coordinates >= cores*xtcCoordinatesPerCore && frames%cores == 0
	return atLimit || enough
}

func unpackAll(frames []*xtcFrame) {
	// Each fails only when its context ends, and this one never does.
	_ = parallel.Each(context.Background(), len(frames), func(i int) {
		f := frames[i]
		if f.err == nil && f.packedBytes > 0 {
			f.err = f.bounds.unpack(f.packed.Bytes(), f.packedBytes, f.XYZ)
		}
	})
}

// readFrame leaves packed coordinates as they are, for unpackAll.
func (d *xtcDecoder) readFrame(f *xtcFrame) error {
	f.packedBytes = 0
	var h xtcHeader
	if err := binary.Read(d.in, binary.BigEndian, &h); err != nil {
		return err
	}
	hasMagic := h.Magic == xtcMagic || h.Magic == xtcMagicLarge
	if !hasMagic || h.Atoms != h.AtomsAgain {
		return errors.New("no XTC frame starts here; " +
			"the file is damaged or in another format than its name says")
	}
	atoms := int(h.Atoms)
	if err := codec.CheckAtomCount(atoms); err != nil {
		return err
	}
	for i, v := range h.Box {
		f.Cell[i] = codec.Nanometre * float64(v)
	}
	if atoms <= xtcPlainAtoms {
		return codec.InFrame(d.readPlain(f, atoms))
	}
	return codec.InFrame(d.readPacked(f, atoms, h.Magic))
}

func (d *xtcDecoder) readPlain(f *xtcFrame, atoms int) error {
	codec.Resize(&f.Frame, atoms)
	if err := binary.Read(d.in, binary.BigEndian, f.XYZ); err != nil {
		return err
	}
	for i := range f.XYZ {
		f.XYZ[i] *= codec.Nanometre
	}
	return nil
}

func (d *xtcDecoder) readPacked(f *xtcFrame, atoms int, magic int32) error {
	if err := binary.Read(d.in, binary.BigEndian, &f.bounds); err != nil {
		return err
	}
	size, err := d.readByteCount(magic)
	if err != nil {
		return err
	}
	// An atom takes between 2 bits and 13 bytes.
	if size < uint64(atoms/4) || size > uint64(16*atoms) {
		return errXTCDamaged
	}
	if _, err := readBytes(d.in, &f.packed, padded(int64(size))); err != nil {
		return err
	}
	f.packed.Write(make([]byte, bitSlack))
	f.packedBytes = int(size)
	codec.Resize(&f.Frame, atoms)
	return nil
}

func (d *xtcDecoder) readByteCount(magic int32) (uint64, error) {
	if magic == xtcMagicLarge {
		var count uint64
		err := binary.Read(d.in, binary.BigEndian, &count)
		return count, err
	}
	var count uint32
	err := binary.Read(d.in, binary.BigEndian, &count)
	return uint64(count), err
}
