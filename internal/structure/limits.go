package structure

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Limit holds the distance between two atoms, or the signed volume at the first of four, in a range.
type Limit struct {
	Atoms     [4]int32
	Low, High float64
}

// Limits are the ranges that MD keeps a protein's local geometry in.
type Limits struct{ Distances, Volumes []Limit }

// MeasureLimits finds the ranges of the stiff distances, and of the volume of every three-way centre.
func MeasureLimits(p *md.Protein, frames linalg.Matrix) Limits {
	const (
		mostHops       = 4
		stiffDeviation = 0.09 // Å; a distance that varies less in MD is held
		// The ranges reach this many standard deviations to either side.
		distanceBand = 1.5
		volumeBand   = 2.0
	)
	values := make([]float64, frames.Rows)
	spreadOf := func(measure func(x []float32) float64) (mean, deviation float64) {
		for f := range values {
			values[f] = measure(frames.Row(f))
		}
		return stat.PopMeanStdDev(values, nil)
	}
	var limits Limits
	for _, pair := range p.Within(mostHops).Pairs() {
		mean, deviation := spreadOf(func(x []float32) float64 { return geom.Distance(x, pair[0], pair[1]) })
		if deviation < stiffDeviation {
			limits.Distances = append(limits.Distances, around(pair[:], mean, distanceBand*deviation))
		}
	}
	for _, centre := range p.Centres() {
		mean, deviation := spreadOf(func(x []float32) float64 { return geom.Volume(x, centre) })
		limits.Volumes = append(limits.Volumes, around(centre[:], mean, volumeBand*deviation))
	}
	return limits
}

func around(atoms []int, mean, leeway float64) Limit {
	limit := Limit{Low: mean - leeway, High: mean + leeway}
	copy(limit.Atoms[:], linalg.Convert[int32](atoms))
	return limit
}

// excess returns how far a value lies outside the limit. It has no branch, because the processor
// could not predict one.
func (l *Limit) excess(value float64) float64 {
	under, over := value-l.Low, value-l.High
	return 0.5 * (under - math.Abs(under) + (over + math.Abs(over)))
}
