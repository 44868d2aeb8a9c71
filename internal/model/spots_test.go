package model

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

// unevenness says how far the samples first, first+stride... are from giving each of some equal states its share.
// It is χ² over its degrees of freedom, averaged over seeds, so independent draws score 1.
func unevenness(seeds, states, first, stride, count int) float64 {
	share, sum := float64(count)/float64(states), 0.0
	for seed := range int64(seeds) {
		counts := make([]float64, states)
		for i := range count {
			spot := NewDraw(seed, first+i*stride, 1, nil).Spots[0]
			counts[int(spot*float64(states))]++
		}
		for _, got := range counts {
			sum += (got - share) * (got - share) / share
		}
	}
	return sum / float64(seeds*(states-1))
}

func TestAnyStrideIsNoLessEvenThanIndependentDraws(t *testing.T) {
	const seeds, states = 40, 11
	limit := 1 + 4*math.Sqrt(2.0/(seeds*(states-1))) // four standard errors of independent draws
	check := func(t rapid.TB, first, stride, count int) {
		got := unevenness(seeds, states, first, stride, count)
		if got > limit {
			t.Errorf("%d samples from number %d, with stride %d: unevenness %.2f", count, first, stride, got)
		}
	}
	Property(t, func(t *rapid.T) {
		first := rapid.IntRange(0, 1_000_000).Draw(t, "first")
		stride := rapid.IntRange(1, 5000).Draw(t, "stride")
		check(t, first, stride, rapid.IntRange(2, 30).Draw(t, "count"))
	})
	for _, stride := range []int{1, 2, 3, 8, 10, 21, 34, 55, 64, 89, 100, 144, 1000, 1024, 1 << 20} {
		check(t, 0, stride, 5)
		check(t, 7, stride, 60)
	}
}

func TestAWholeEnsembleIsFarSteadierThanIndependentDraws(t *testing.T) {
	Tolerance{Abs: 0.08}.Check(t, "1,000 samples of 100 states", unevenness(10, 100, 0, 1, 1000), 0)
	for _, count := range []int{2, 16, 256} {
		Equal(t, "an aligned run has one spot in each part", unevenness(10, count, 3*count, 1, count), 0)
	}
}

// checkStrides fails if the structures of a stride are more like each other than like the rest of their ensemble.
func checkStrides(t *testing.T, bundle *train.Weights) {
	const count = 12
	structures := generate(t, bundle, 1, 89*count)
	variance := func(offset, stride int) (sum float64) {
		for coordinate := range structures[0] {
			var values []float64
			for i := offset; i < len(structures); i += stride {
				values = append(values, float64(structures[i][coordinate]))
			}
			sum += stat.Variance(values, nil)
		}
		return sum
	}
	whole := variance(0, 1)
	for _, stride := range []int{32, 34, 55, 64, 89} {
		within := 0.0
		for offset := range stride {
			within += variance(offset, stride) / float64(stride)
		}
		Tolerance{Rel: 0.03}.Check(t, "variance within a stride", within, whole)
	}
}
