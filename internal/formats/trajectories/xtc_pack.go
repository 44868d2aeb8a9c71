package trajectories

import (
	"errors"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// The packed coordinates of an XTC frame are a series of groups. Each group has:
//
//   - the position of one atom;
//   - one bit that says whether a code follows;
//   - that code, which is 3·deltas + change + 1. Without it, the number of deltas stays as it was.
//     The change, of -1, 0 or 1, is added to the width of the deltas after this group;
//   - the deltas, each from the atom before, with half their size added so that none is negative.
//
// In a group with deltas, the first two atoms are stored in reverse order, which suits water.
const xtcCodeBits = 5

// These are the choices of the encoder. A file may have others.
const (
	xtcDeltaWidth = 29 // deltas of up to 4 Å, which most consecutive atoms of a protein are within
	xtcMostDeltas = 8
)

var errXTCDamaged = errors.New("the compressed coordinates are damaged; " +
	"copy the file again, or end before this frame with --stop")

// xtcBounds comes before the packed coordinates, and says how to unpack them.
type xtcBounds struct {
	Precision  float32 // units to the nanometre
	Low, High  triple
	DeltaWidth int32 // in the first group
}

// unpack decodes size bytes into the coordinates of all atoms. The data must have bitSlack bytes
// more than that.
func (b *xtcBounds) unpack(data []byte, size int, out []float32) error {
	position := positionPacking(b.Low, b.High)
	hasPrecision := b.Precision > 0 // false for NaN too
	if !hasPrecision || min(position.sizes[0], position.sizes[1], position.sizes[2]) == 0 {
		return errXTCDamaged
	}
	scale := codec.Nanometre / b.Precision
	put := func(atom int, x, y, z int32) {
		p := out[3*atom : 3*atom+3]
		p[0], p[1], p[2] = scale*float32(x), scale*float32(y), scale*float32(z)
	}

	r := bitReader{data: data}
	atoms := len(out) / 3
	deltaWidth := int(b.DeltaWidth)
	deltas := 0
	for atom := 0; atom < atoms; atom += 1 + deltas {
		x, y, z := r.triple(&position)
		// Only x can be out of range, since y and z are remainders.
		outside := uint32(x) >= position.sizes[0]
		x, y, z = x+b.Low[0], y+b.Low[1], z+b.Low[2]
		widthChange := 0
		if r.read(1) == 1 {
			code := int(r.read(xtcCodeBits))
			deltas = code / 3
			widthChange = code%3 - 1
		}
		if outside || atom+deltas >= atoms {
			return errXTCDamaged
		}
		put(atom+min(deltas, 1), x, y, z) // the group's second atom, if it has more than one
		if deltas > 0 {
			if !isDeltaWidth(deltaWidth) {
				return errXTCDamaged
			}
			delta := deltaPacking(deltaWidth)
			half := int32(delta.sizes[0] / 2)
			for k := range deltas {
				dx, dy, dz := r.triple(&delta)
				x, y, z = x+dx-half, y+dy-half, z+dz-half
				put(atom+k+min(k, 1), x, y, z) // the group's first atom, and then the third and on
			}
		}
		deltaWidth += widthChange
		if r.at > 8*size {
			return errXTCDamaged
		}
	}
	if bytesRead := (r.at + 7) / 8; bytesRead != size {
		return errXTCDamaged
	}
	return nil
}

// pack is the inverse of unpack. It keeps one width of deltas for the whole frame.
func (b *xtcBounds) pack(points []triple) []byte {
	position := positionPacking(b.Low, b.High)
	delta := deltaPacking(xtcDeltaWidth)
	half := int32(delta.sizes[0] / 2)
	var w bitWriter
	deltasBefore := -1
	for len(points) > 0 {
		deltas := countDeltas(points, half)
		w.triple(points[min(deltas, 1)], b.Low, &position)
		if deltas == deltasBefore {
			w.write(0, 1)
		} else {
			w.write(1, 1)
			w.write(uint64(3*deltas+1), xtcCodeBits)
		}
		for k := range deltas {
			from, to := deltaEnds(points, k)
			origin := triple{from[0] - half, from[1] - half, from[2] - half}
			w.triple(to, origin, &delta)
		}
		points = points[1+deltas:]
		deltasBefore = deltas
	}
	return w.finish()
}

// countDeltas returns how many deltas a group that starts with the first point can have, if each
// must be shorter than a limit along every axis.
func countDeltas(points []triple, limit int32) int {
	most := min(xtcMostDeltas, len(points)-1)
	for k := range most {
		from, to := deltaEnds(points, k)
		dx, dy, dz := to[0]-from[0], to[1]-from[1], to[2]-from[2]
		if max(dx, dy, dz, -dx, -dy, -dz) >= limit {
			return k
		}
	}
	return most
}

// deltaEnds returns the points that a group's delta k joins. The deltas lead from the second point
// to the first, from the first to the third, and then on in order.
func deltaEnds(group []triple, k int) (from, to triple) {
	switch k {
	case 0:
		return group[1], group[0]
	case 1:
		return group[0], group[2]
	default:
		return group[k], group[k+1]
	}
}
