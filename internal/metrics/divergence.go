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

// Histogram counts angles in the bins that all scores use.
type Histogram [Bins]float64

// Add counts an angle. π goes in the last bin.
func (h *Histogram) Add(angle float64) { geom.Histogram(h[:]).Add(angle) }

// Merge adds another histogram's counts.
func (h *Histogram) Merge(other *Histogram) { floats.Add(h[:], other[:]) }

// divergence measures how far a model's histogram is from MD's.
type divergence func(md, model *Histogram) float64

// JSD returns the Jensen-Shannon divergence in nats, which is at most ln 2.
func JSD(md, model *Histogram) float64 {
	return stat.JensenShannon(normalised(md[:]), normalised(model[:]))
}

// KL returns the Kullback-Leibler divergence in nats. A bin that the model never visits counts as
// 1e-10, which keeps the divergence finite.
func KL(md, model *Histogram) float64 {
	floored := normalised(model[:])
	for bin := range floored {
		floored[bin] = max(floored[bin], 1e-10)
	}
	return stat.KullbackLeibler(normalised(md[:]), floored)
}

// Wasserstein returns the 1-Wasserstein distance on the circle, in radians.
func Wasserstein(md, model *Histogram) float64 {
	// The running sum of the differences is the probability that must flow past each bin's end.
	flows := normalised(md[:])
	floats.Sub(flows, normalised(model[:]))
	floats.CumSum(flows, flows)
	// Any constant flow around the circle may be added. Taking off the median leaves the least.
	floats.AddConst(-median(slices.Clone(flows)), flows)
	return floats.Norm(flows, 1) * 2 * math.Pi / Bins
}
