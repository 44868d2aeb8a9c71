package plan

import (
	"math"
	"strconv"

	"github.com/c-bata/goptuna"
)

// Search draws trials from a space of ranges and lists.
type Search struct {
	Sampler
	Trials int `json:"trials"`
	// Patches has, for each dimension, the patches of its options or of the two ends of its range.
	Patches [][]int `json:"patches"`
}

// Sampler is the part of a search that decides its values. It leaves out the number of trials, so
// that a longer search begins with the trials of a shorter one.
type Sampler struct {
	// Method is "random", or "tpe" for the tree-structured Parzen estimator.
	Method string      `json:"method"`
	Seed   int64       `json:"seed"`
	Space  []Dimension `json:"space"`
}

// Dimension is a range of numbers or, with Options above 0, that many unordered options, which
// are numbered from 0.
type Dimension struct {
	Low     float64 `json:"low,omitempty"`
	High    float64 `json:"high,omitempty"`
	Log     bool    `json:"log,omitempty"`
	Whole   bool    `json:"whole,omitempty"`
	Options int     `json:"options,omitempty"`
}

// startupTrials is how many random trials TPE begins with, to have results to learn from.
const startupTrials = 8

// Adaptive reports whether the nth trial depends on the results before it. The others depend on
// the seed alone.
func (s Sampler) Adaptive(n int) bool { return s.Method == "tpe" && n >= startupTrials }

// SeedOf returns the seed of the nth trial. Each has its own, so it can be drawn without the others.
func (s Sampler) SeedOf(n int) int64 { return s.Seed*1_000_003 + int64(n) }

// Draw returns random values for the nth trial, one for each dimension.
func (s Sampler) Draw(n int) ([]float64, error) {
	random := goptuna.NewRandomSampler(goptuna.RandomSamplerOptionSeed(s.SeedOf(n)))
	values := make([]float64, len(s.Space))
	for i, dimension := range s.Space {
		// A random sampler reads nothing but the distribution.
		value, err := random.Sample(nil, goptuna.FrozenTrial{}, "", dimension.Distribution())
		if err != nil {
			return nil, err
		}
		values[i] = dimension.Round(value)
	}
	return values, nil
}

// Distribution returns the dimension as a continuous distribution of goptuna. Whole numbers get
// nearly half a unit more at each end, so that after rounding the ends are as likely as the rest.
// Options count as whole numbers, because the library ignores its seed when it draws categories.
func (d Dimension) Distribution() any {
	if d.Options > 0 {
		return goptuna.UniformDistribution{Low: -0.499, High: float64(d.Options) - 0.501}
	}
	low, high := d.Low, d.High
	if d.Whole {
		low -= 0.499
		high += 0.499
	}
	if d.Log {
		return goptuna.LogUniformDistribution{Low: low, High: high}
	}
	return goptuna.UniformDistribution{Low: low, High: high}
}

// Round turns a drawn number into a value that people can read and type back: a whole number, or
// one of four digits. A range that is narrow for the size of its ends gets more digits.
func (d Dimension) Round(value float64) float64 {
	if d.Whole || d.Options > 0 {
		return math.Round(value) + 0 // Adding 0 turns -0 into 0.
	}
	largest := math.Max(math.Abs(d.Low), math.Abs(d.High))
	sharedDigits := int(math.Log10(largest / (d.High - d.Low)))
	text := strconv.FormatFloat(value, 'g', 4+max(0, sharedDigits), 64)
	rounded, _ := strconv.ParseFloat(text, 64) // The text of a float always parses.
	return min(max(rounded, d.Low), d.High)
}

// choice returns the choice that gives a dimension a drawn value.
func (s *Search) choice(dimension int, value float64) Choice {
	patches := s.Patches[dimension]
	if s.Space[dimension].Options > 0 {
		return Choice{Patch: patches[int(value)]}
	}
	return Choice{Patch: patches[0], Value: &value}
}
