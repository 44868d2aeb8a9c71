package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Bins is the number of equal bins that angles from -π to π are counted in.
const Bins = 36

// Histogram counts angles.
type Histogram [Bins]float64

// Add counts an angle. π goes in the last bin.
func (h *Histogram) Add(angle float64) { geom.Histogram(h[:]).Add(angle) }

// Merge adds another histogram's counts.
func (h *Histogram) Merge(o *Histogram) { floats.Add(h[:], o[:]) }

func (h *Histogram) shares() []float64 {
	return floats.ScaleTo(make([]float64, Bins), 1/floats.Sum(h[:]), h[:])
}

// JSD returns the Jensen-Shannon divergence in nats, which is at most ln 2.
func JSD(md, model *Histogram) float64 { return stat.JensenShannon(md.shares(), model.shares()) }

// KL returns the Kullback-Leibler divergence in nats. A bin that the model never visits counts as 1e-10.
func KL(md, model *Histogram) float64 {
	q := model.shares()
	for i := range q {
		q[i] = max(q[i], 1e-10)
	}
	return stat.KullbackLeibler(md.shares(), q)
}

// Wasserstein returns the 1-Wasserstein distance on the circle, in radians.
func Wasserstein(md, model *Histogram) float64 {
	gaps := md.shares()
	floats.Sub(gaps, model.shares())
	floats.CumSum(gaps, gaps)
	floats.AddConst(-median(slices.Clone(gaps)), gaps)
	return floats.Norm(gaps, 1) * 2 * math.Pi / Bins
}

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
