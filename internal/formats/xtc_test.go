package formats

import (
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// drawWalk draws a chain with short deltas and long jumps, so that every packing of XTC is used.
func drawWalk(t *rapid.T) []float32 {
	atoms := rapid.IntRange(1, 40).Draw(t, "atoms")
	reach := rapid.SampledFrom([]float32{5, 300, 3e4, 1e5}).Draw(t, "reach")
	x := make([]float32, 3*atoms)
	for i := 3; i < len(x); i++ {
		x[i] = x[i-3] + rapid.Float32Range(-2, 2).Draw(t, "delta")
		if jumps := rapid.IntRange(0, 20).Draw(t, "chance") == 0; jumps {
			percent := rapid.IntRange(-100, 100).Draw(t, "place")
			x[i] = reach * float32(percent) / 100
		}
	}
	return x
}

func TestXTCKeepsCoordinatesToItsPrecision(t *testing.T) {
	dir := t.TempDir()
	Property(t, func(t *rapid.T) {
		x := drawWalk(t)
		path := Write(t, dir, "a.xtc", xtcBytes(t, x, x))
		frames := Must(readAll(path))(t)
		Equal(t, "frames", len(frames), 2)
		Tolerance{Abs: 0.00501, Rel: 3e-7}.Check(t, "coordinates", frames[1].XYZ, x)
	})
}

func TestXTCCutAnywhereNamesTheFrame(t *testing.T) {
	frames := exampleFrames(t)
	firstFrameBytes := len(xtcBytes(t, frames[0].XYZ))
	whole := xtcBytes(t, frames[0].XYZ, frames[1].XYZ)
	dir := t.TempDir()
	for end := firstFrameBytes + 1; end < len(whole); end++ {
		_, err := readAll(Write(t, dir, "run.xtc", whole[:end]))
		Refused(t, err, "run.xtc", "cut short in frame 2")
	}
}
