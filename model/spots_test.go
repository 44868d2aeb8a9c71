package model

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/testkit"
)

// selection is the samples first, first + stride and so on.
type selection struct{ first, stride, count int }

// unevenness says how far the samples are from falling equally into some equal states. It is χ² over its
// degrees of freedom, averaged over seeds, so independent draws score 1.
func (s selection) unevenness(seeds, states int) float64 {
	expected := float64(s.count) / float64(states)
	sum := 0.0
	for seed := range int64(seeds) {
		counts := make([]float64, states)
		for i := range s.count {
			spot := NewDraw(seed, s.first+i*s.stride, 1, nil).Spots[0]
			counts[int(spot*float64(states))]++
		}
		for _, got := range counts {
			sum += (got - expected) * (got - expected) / expected
		}
	}
	return sum / float64(seeds*(states-1))
}

func TestAnyStrideIsNoLessEvenThanIndependentDraws(t *testing.T) {
	const seeds, states = 40, 11
	standardError := math.Sqrt(2.0 / (seeds * (states - 1))) // of independent draws
	check := func(t rapid.TB, s selection) {
		if got := s.unevenness(seeds, states); got > 1+4*standardError {
			t.Errorf("%+v: unevenness %.2f", s, got)
		}
	}
	testkit.Property(t, func(t *rapid.T) {
		check(t, selection{
			first:  rapid.IntRange(0, 1_000_000).Draw(t, "first"),
			stride: rapid.IntRange(1, 5000).Draw(t, "stride"),
			count:  rapid.IntRange(2, 30).Draw(t, "count"),
		})
	})
	for _, stride := range []int{1, 2, 3, 8, 10, 21, 34, 55, 64, 89, 100, 144, 1000, 1024, 1 << 20} {
		check(t, selection{first: 0, stride: stride, count: 5})
		check(t, selection{first: 7, stride: stride, count: 60})
	}
}

func TestAWholeEnsembleIsFarSteadierThanIndependentDraws(t *testing.T) {
	const seeds = 10
	whole := selection{first: 0, stride: 1, count: 1000}
	testkit.Tolerance{Abs: 0.08}.Check(t, "1,000 samples of 100 states", whole.unevenness(seeds, 100), 0)
	for _, count := range []int{2, 16, 256} {
		aligned := selection{first: 3 * count, stride: 1, count: count}
		testkit.Equal(t, "an aligned run has one spot in each part", aligned.unevenness(seeds, count), 0)
	}
}
