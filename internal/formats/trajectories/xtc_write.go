package trajectories

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/geom"
)

const (
	// xtcPrecision is the units to the nanometre that GROMACS writes.
	xtcPrecision = 1000
	// xtcFarthest bounds a position in those units, so that the difference of two fits in 32 bits.
	xtcFarthest = 1 << 28
)

type xtcEncoder struct {
	out    *bufio.Writer
	frames int32
	points []triple // kept from frame to frame, for its memory
}

// NewXTCEncoder writes an XTC file without a cell. A frame's time is its number.
func NewXTCEncoder(out *bufio.Writer, _ codec.Ensemble) codec.Encoder {
	return &xtcEncoder{out: out}
}

func (e *xtcEncoder) Write(x []float32) error {
	atoms := int32(len(x) / 3)
	header := xtcHeader{
		Magic:      xtcMagic,
		Atoms:      atoms,
		TimeStep:   e.frames,
		Time:       float32(e.frames),
		AtomsAgain: atoms,
	}
	e.frames++
	if atoms <= xtcPlainAtoms {
		return e.put(header, inNanometres(x))
	}
	if atom := geom.FirstNonFinite(x); atom >= 0 {
		return fmt.Errorf("atom %d lies at %v, which an XTC file cannot hold", atom+1, x[3*atom:][:3])
	}
	bounds := e.quantise(x)
	packed := bounds.pack(e.points)
	size := int64(len(packed))
	padding := make([]byte, padded(size)-size)
	return e.put(header, bounds, int32(size), packed, padding)
}

func (e *xtcEncoder) Finish() error { return nil }

func (e *xtcEncoder) put(fields ...any) error {
	for _, field := range fields {
		if err := binary.Write(e.out, binary.BigEndian, field); err != nil {
			return err
		}
	}
	return nil
}

func inNanometres(x []float32) []float32 {
	scaled := make([]float32, len(x))
	for i, v := range x {
		scaled[i] = v / codec.Nanometre
	}
	return scaled
}

// quantise rounds a structure to whole units, which it leaves in e.points.
func (e *xtcEncoder) quantise(x []float32) xtcBounds {
	b := xtcBounds{
		Precision:  precisionFor(x),
		Low:        triple{math.MaxInt32, math.MaxInt32, math.MaxInt32},
		High:       triple{math.MinInt32, math.MinInt32, math.MinInt32},
		DeltaWidth: xtcDeltaWidth,
	}
	e.points = e.points[:0]
	for atom := range len(x) / 3 {
		var point triple
		for axis := range point {
			units := float64(x[3*atom+axis]) * float64(b.Precision) / codec.Nanometre
			point[axis] = int32(math.RoundToEven(units))
			b.Low[axis] = min(b.Low[axis], point[axis])
			b.High[axis] = max(b.High[axis], point[axis])
		}
		e.points = append(e.points, point)
	}
	return b
}

// precisionFor returns the usual precision, or a coarser one for a structure that is too vast for
// it. An untrained model can make such a structure.
func precisionFor(x []float32) float32 {
	reach := max(slices.Max(x), -slices.Min(x))
	precision := float32(xtcPrecision)
	for reach/codec.Nanometre*precision > xtcFarthest {
		precision /= 10
	}
	return precision
}
