package tuned

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A torsion's latent lies within a turn of zero. Mixtures are fitted to its histogram, in bins of 2°.
const (
	torsionBins     = 360
	torsionBinWidth = 4 * math.Pi / torsionBins
)

func torsionBin(angle float32) int {
	bin := int(float64(angle)/torsionBinWidth + torsionBins/2)
	return min(max(bin, 0), torsionBins-1)
}

func binMiddle(bin int) float64 { return (float64(bin) + 0.5 - torsionBins/2) * torsionBinWidth }

// mixture is a sum of Gaussians in one dimension.
type mixture struct{ weights, means, variances []float64 }

// memberships writes how much of a value each component accounts for.
func (m *mixture) memberships(out []float64, value float64) {
	for k, mean := range m.means {
		away := value - mean
		falloff := math.Exp(-away * away / (2 * m.variances[k]))
		out[k] = m.weights[k]*falloff/math.Sqrt(m.variances[k]) + 1e-300
	}
	floats.Scale(1/floats.Sum(out), out)
}

// fitMixture runs expectation-maximisation on a torsion's histogram.
func fitMixture(counts []float64, components int) *mixture {
	const iterations = 60
	// The components start on equal parts of a flattened histogram, so that a rare well gets one too.
	flattened := make([]float64, len(counts))
	for bin, count := range counts {
		flattened[bin] = math.Pow(count, 0.4)
	}
	cumulative := floats.CumSum(flattened, flattened)
	m := maximise(counts, components, func(memberships []float64, bin int) {
		component := int(0.999 * float64(components) * cumulative[bin] / cumulative[len(counts)-1])
		clear(memberships)
		memberships[component] = 1
	})
	for range iterations - 1 {
		last := m
		m = maximise(counts, components, func(memberships []float64, bin int) {
			last.memberships(memberships, binMiddle(bin))
		})
	}
	return m
}

// maximise returns the likeliest mixture for a histogram, when assign says how each bin is divided
// among the components.
func maximise(counts []float64, components int, assign func(memberships []float64, bin int)) *mixture {
	const narrowest = torsionBinWidth * torsionBinWidth / 2 // the least variance
	type moments struct{ frames, sum, squares float64 }
	seen := make([]moments, components)
	memberships := make([]float64, components)
	for bin, count := range counts {
		if count == 0 {
			continue
		}
		assign(memberships, bin)
		value := binMiddle(bin)
		for k, membership := range memberships {
			seen[k].frames += membership * count
			seen[k].sum += membership * count * value
			seen[k].squares += membership * count * value * value
		}
	}
	total := floats.Sum(counts)
	m := &mixture{
		weights:   make([]float64, components),
		means:     make([]float64, components),
		variances: make([]float64, components),
	}
	for k, own := range seen {
		frames := own.frames + 1e-9
		m.weights[k] = frames / total
		m.means[k] = own.sum / frames
		m.variances[k] = max(own.squares/frames-m.means[k]*m.means[k], narrowest)
	}
	return m
}
