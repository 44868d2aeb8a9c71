package md

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// walk draws a chain of short steps and long jumps, so that every packing of the format is used.
func walk(t *rapid.T) []float32 {
	x, jump := make([]float32, 3*rapid.IntRange(1, 40).Draw(t, "atoms")), rapid.SampledFrom([]float32{5, 300, 3e4, 1e5}).Draw(t, "jump")
	for i := 3; i < len(x); i++ {
		x[i] = x[i-3] + rapid.Float32Range(-2, 2).Draw(t, "step")
		if rapid.IntRange(0, 20).Draw(t, "chance") == 0 {
			x[i] = jump * float32(rapid.IntRange(-100, 100).Draw(t, "place")) / 100
		}
	}
	return x
}

func TestXTCKeepsCoordinatesToItsPrecision(t *testing.T) {
	dir := t.TempDir()
	Property(t, func(t *rapid.T) {
		x := walk(t)
		frames := Must(readAll(Write(t, dir, "a.xtc", xtcBytes(t, Frame{XYZ: x}, Frame{XYZ: x}))))(t)
		Equal(t, "frames", len(frames), 2)
		Tolerance{Abs: 0.00501, Rel: 3e-7}.Check(t, "coordinates", frames[1].XYZ, x)
	})
}

func TestXTCCutAnywhereNamesTheFrame(t *testing.T) {
	_, _, frames := exampleFrames(t, 2)
	first, dir := len(xtcBytes(t, Frame{XYZ: frames[0]})), t.TempDir()
	whole := xtcBytes(t, Frame{XYZ: frames[0]}, Frame{XYZ: frames[1]})
	for cut := first + 1; cut < len(whole); cut++ {
		_, err := readAll(Write(t, dir, "run.xtc", whole[:cut]))
		Refused(t, err, "run.xtc", "cut short in frame 2")
	}
}

func TestXTCRefusesWhatItCannotHold(t *testing.T) {
	p, _, frames := exampleFrames(t, 1)
	frames[0][4] = float32(math.NaN())
	Refused(t, WriteFile(t.TempDir()+"/a.xtc", p, frames[0]), "atom 2", "NaN")
}

func FuzzXTC(f *testing.F) {
	_, _, frames := exampleFrames(f, 1)
	f.Add(xtcBytes(f, Frame{XYZ: frames[0][:60]}))
	f.Add(xtcBytes(f, Frame{XYZ: frames[0][:9]}))
	fuzzFormat(f, ".xtc")
}
