package md

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// box bounds some points along three axes.
type box struct{ low, high geom.Vec }

func emptyBox() box {
	far := geom.Vec{X: math.Inf(1), Y: math.Inf(1), Z: math.Inf(1)}
	return box{far, far.Scale(-1)}
}

func (b *box) add(p geom.Vec) {
	b.low = geom.Vec{X: min(b.low.X, p.X), Y: min(b.low.Y, p.Y), Z: min(b.low.Z, p.Z)}
	b.high = geom.Vec{X: max(b.high.X, p.X), Y: max(b.high.Y, p.Y), Z: max(b.high.Z, p.Z)}
}

func (b box) grown(margin geom.Vec) box { return box{b.low.Sub(margin), b.high.Add(margin)} }

func (b box) overlaps(o box) bool {
	return b.low.X <= o.high.X && o.low.X <= b.high.X &&
		b.low.Y <= o.high.Y && o.low.Y <= b.high.Y &&
		b.low.Z <= o.high.Z && o.low.Z <= b.high.Z
}
