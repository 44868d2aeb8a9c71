package periodic

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// box bounds some points along three axes.
type box struct{ low, high geom.Vec }

func emptyBox() box {
	far := geom.Vec{X: math.Inf(1), Y: math.Inf(1), Z: math.Inf(1)}
	return box{low: far, high: far.Scale(-1)}
}

func (b *box) add(p geom.Vec) {
	b.low = geom.Vec{X: min(b.low.X, p.X), Y: min(b.low.Y, p.Y), Z: min(b.low.Z, p.Z)}
	b.high = geom.Vec{X: max(b.high.X, p.X), Y: max(b.high.Y, p.Y), Z: max(b.high.Z, p.Z)}
}

func (b box) grown(margin geom.Vec) box {
	return box{low: b.low.Sub(margin), high: b.high.Add(margin)}
}

func (b box) overlaps(other box) bool {
	return atMost(b.low, other.high) && atMost(other.low, b.high)
}

func (b box) contains(p geom.Vec) bool { return atMost(b.low, p) && atMost(p, b.high) }

// atMost reports whether a is at most b along every axis.
func atMost(a, b geom.Vec) bool { return a.X <= b.X && a.Y <= b.Y && a.Z <= b.Z }

// closePair returns an atom of a and one of b that are within a distance once b is shifted. It
// drops the atoms that are far from the other side's box and halves the rest, so it measures few
// pairs.
func closePair(x []float32, a, b []int, shift geom.Vec, distance float64) (pair [2]int, found bool) {
	const fewPairs = 256
	a = nearBox(x, a, b, shift, distance)
	b = nearBox(x, b, a, shift.Scale(-1), distance)
	if len(a)*len(b) <= fewPairs {
		return firstClosePair(x, a, b, shift, distance)
	}
	if len(a) < len(b) {
		a, b = b, a
		shift = shift.Scale(-1)
	}
	half := len(a) / 2
	if pair, found := closePair(x, a[:half], b, shift, distance); found {
		return pair, true
	}
	return closePair(x, a[half:], b, shift, distance)
}

// firstClosePair is closePair by measuring all pairs.
func firstClosePair(x []float32, a, b []int, shift geom.Vec, distance float64) ([2]int, bool) {
	for _, i := range a {
		for _, j := range b {
			shifted := geom.At(x, j).Add(shift)
			if shifted.Sub(geom.At(x, i)).Norm() < distance {
				return [2]int{i, j}, true
			}
		}
	}
	return [2]int{}, false
}

// nearBox returns those atoms that are within a distance of the box around the others, once the
// others are shifted.
func nearBox(x []float32, atoms, others []int, shift geom.Vec, distance float64) []int {
	around := emptyBox()
	for _, atom := range others {
		around.add(geom.At(x, atom).Add(shift))
	}
	around = around.grown(geom.Vec{X: distance, Y: distance, Z: distance})
	var near []int
	for _, atom := range atoms {
		if around.contains(geom.At(x, atom)) {
			near = append(near, atom)
		}
	}
	return near
}
