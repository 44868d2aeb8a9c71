package md

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

const (
	xtcPrecision = 1000 // units to the nanometre, as GROMACS writes
	xtcStepIndex = 29   // steps of up to 4 Å, which most consecutive atoms of a protein are within
	xtcMaxRun    = 8
)

type xtcEncoder struct {
	out    *bufio.Writer
	frames int32
	points []triple
}

func newXTCEncoder(out *bufio.Writer, _ *Protein, _ int) encoder { return &xtcEncoder{out: out} }

func (e *xtcEncoder) write(x []float32) error {
	atoms := int32(len(x) / 3)
	fields := []any{xtcHeader{Magic: xtcMagic, Atoms: atoms, Step: e.frames, Time: float32(e.frames), AtomsAgain: atoms}}
	e.frames++
	if atoms <= xtcPlainAtoms {
		for _, v := range x {
			fields = append(fields, v/nanometre)
		}
	} else {
		bounds, err := e.quantise(x)
		if err != nil {
			return err
		}
		packed := bounds.pack(e.points)
		fields = append(fields, bounds, int32(len(packed)), packed, make([]byte, -len(packed)&3))
	}
	for _, field := range fields {
		if err := binary.Write(e.out, binary.BigEndian, field); err != nil {
			return err
		}
	}
	return nil
}

func (e *xtcEncoder) finish() error { return nil }

func (e *xtcEncoder) quantise(x []float32) (xtcBounds, error) {
	const limit = 1 << 29
	if atom := geom.FirstNonFinite(x); atom >= 0 {
		return xtcBounds{}, fmt.Errorf("atom %d lies at %v, which an XTC file cannot hold", atom+1, x[3*atom:][:3])
	}
	// A structure from an untrained model can be too vast for the usual precision.
	precision := float32(xtcPrecision)
	for reach := max(slices.Max(x), -slices.Min(x)); reach/nanometre*precision > limit/2; {
		precision /= 10
	}
	b := xtcBounds{precision, triple{limit, limit, limit}, triple{-limit, -limit, -limit}, xtcStepIndex}
	e.points = e.points[:0]
	for ; len(x) > 0; x = x[3:] {
		var t triple
		for i := range t {
			t[i] = int32(math.RoundToEven(float64(x[i]) * float64(precision) / nanometre))
			b.Low[i], b.High[i] = min(b.Low[i], t[i]), max(b.High[i], t[i])
		}
		e.points = append(e.points, t)
	}
	return b, nil
}

// pack is the inverse of unpack. It keeps one step size for the whole frame.
func (b *xtcBounds) pack(points []triple) []byte {
	var w bitWriter
	full, step, lastRun := positionPacking(b.Low, b.High), stepPacking(xtcStepIndex), -1
	half := int32(step.sizes[0] / 2)
	// Steps lead from the second atom to the first, from the first to the third, and then on in order.
	ends := func(k int) (from, to triple) {
		switch k {
		case 0:
			return points[1], points[0]
		case 1:
			return points[0], points[2]
		}
		return points[k], points[k+1]
	}
	short := func(from, to triple) bool {
		return max(to[0]-from[0], to[1]-from[1], to[2]-from[2], from[0]-to[0], from[1]-to[1], from[2]-to[2]) < half
	}
	for len(points) > 0 {
		run := 0
		for run < min(xtcMaxRun, len(points)-1) && short(ends(run)) {
			run++
		}
		w.triple(points[min(run, 1)], b.Low, &full)
		if run == lastRun {
			w.write(0, 1)
		} else {
			w.write(1<<5|uint64(3*run+1), 6)
		}
		for k := range run {
			from, to := ends(k)
			w.triple(to, triple{from[0] - half, from[1] - half, from[2] - half}, &step)
		}
		points, lastRun = points[1+run:], run
	}
	return w.finish()
}
