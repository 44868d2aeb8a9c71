package geom

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestHistogramsDifferOnlyInWherePiGoes(t *testing.T) {
	closed := make(Histogram, 4)
	wrapped := make(Histogram, 4)
	for _, angle := range []float64{-math.Pi, -1, 0, 0.1, math.Pi / 2, math.Pi} {
		closed.Add(angle)
		wrapped.AddWrapped(angle)
	}
	if diff := cmp.Diff(Histogram{1, 1, 2, 2}, closed); diff != "" {
		t.Errorf("Add (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(Histogram{2, 1, 2, 1}, wrapped); diff != "" {
		t.Errorf("AddWrapped (-want +got):\n%s", diff)
	}
}

func TestAnAngleRoundedPastPiStaysInTheOuterBin(t *testing.T) {
	pi := float64(float32(math.Pi))
	Equal(t, "the bin of π in single precision", AngleBin(pi, 36), 35)
	Equal(t, "the bin of -π in single precision", AngleBin(-pi, 36), 0)
}

func TestAnAngleIsWithinHalfABinOfItsBinsMiddle(t *testing.T) {
	Property(t, func(t *rapid.T) {
		bins := rapid.IntRange(1, 100).Draw(t, "bins")
		angle := rapid.Float64Range(-math.Pi, math.Pi).Draw(t, "angle")
		middle := make(Histogram, bins).Middle(AngleBin(angle, bins))
		halfBin := math.Pi / float64(bins)
		if math.Abs(angle-middle) > halfBin+1e-12 {
			t.Fatalf("%v is in the bin around %v", angle, middle)
		}
	})
}
