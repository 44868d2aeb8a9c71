package sweep

import (
	"math"
	"strconv"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"
)

// Dimension is a range of numbers or, with Options above 0, that many unordered options numbered from 0.
type Dimension struct {
	Low     float64 `json:"low,omitempty"`
	High    float64 `json:"high,omitempty"`
	Log     bool    `json:"log,omitempty"`
	Whole   bool    `json:"whole,omitempty"`
	Options int     `json:"options,omitempty"`
}

// Search draws points, at random or by the tree-structured Parzen estimator (Bergstra et al., 2011).
type Search struct {
	Method string      `json:"method"`
	Seed   int64       `json:"seed"`
	Space  []Dimension `json:"space"`
}

// Observation is a point and its loss.
type Observation struct {
	Point []float64
	Loss  float64
}

const startupTrials = 8

// Adaptive reports whether the nth point depends on the results before it. The others depend on the seed alone.
func (s Search) Adaptive(n int) bool { return s.Method == "tpe" && n >= startupTrials }

func (d Dimension) distribution(adaptive bool) any {
	low, high := d.Low, d.High
	if d.Whole { // rounding then gives the ends their full share
		low, high = low-0.499, high+0.499
	}
	switch {
	case d.Options > 0 && !adaptive: // the library draws categories without its seed
		return goptuna.UniformDistribution{Low: -0.499, High: float64(d.Options) - 0.501}
	case d.Options > 0:
		return goptuna.CategoricalDistribution{Choices: make([]string, d.Options)}
	case d.Log:
		return goptuna.LogUniformDistribution{Low: low, High: high}
	}
	return goptuna.UniformDistribution{Low: low, High: high}
}

// tidy keeps four digits, which people can read and type back.
func (d Dimension) tidy(value float64) float64 {
	if d.Whole || d.Options > 0 {
		return math.Round(value) + 0
	}
	digits := 4 + max(0, int(math.Log10(math.Max(math.Abs(d.Low), math.Abs(d.High))/(d.High-d.Low))))
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // it is a float's own text
	return min(max(short, d.Low), d.High)
}

// Propose returns the nth point.
func (s Search) Propose(n int, seen []Observation) ([]float64, error) {
	seed := s.Seed*1_000_003 + int64(n)
	var sampler goptuna.Sampler = goptuna.NewRandomSampler(goptuna.RandomSamplerOptionSeed(seed))
	adaptive := s.Adaptive(n) && len(seen) >= 2
	if adaptive {
		sampler = tpe.NewSampler(tpe.SamplerOptionSeed(seed), tpe.SamplerOptionNumberOfStartupTrials(0))
	}
	study, err := goptuna.CreateStudy("search", goptuna.StudyOptionLogger(nil))
	if err != nil {
		return nil, err
	}
	for _, o := range seen {
		trial := goptuna.FrozenTrial{State: goptuna.TrialStateComplete, Value: o.Loss, InternalParams: map[string]float64{}}
		for i, value := range o.Point {
			trial.InternalParams[strconv.Itoa(i)] = value
		}
		if _, err := study.Storage.CloneTrial(study.ID, trial); err != nil {
			return nil, err
		}
	}
	point := make([]float64, len(s.Space))
	for i, d := range s.Space {
		value, err := sampler.Sample(study, goptuna.FrozenTrial{}, strconv.Itoa(i), d.distribution(adaptive))
		if err != nil {
			return nil, err
		}
		point[i] = d.tidy(value)
	}
	return point, nil
}
