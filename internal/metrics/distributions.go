package metrics

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const usualBins = 40

// Distribution is a collective variable in several ensembles, on bins that they share.
type Distribution struct {
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Formula string    `json:"formula"`
	Edges   []float64 `json:"edges"`
	Curves  []Curve   `json:"ensembles"`
}

// Curve is one ensemble's histogram.
type Curve struct {
	Ensemble string    `json:"ensemble"`
	Mean     float64   `json:"mean"`
	Spread   float64   `json:"sd"`
	Density  []float64 `json:"density"`
	// PMF is -ln of the density in kT, shifted to a minimum of 0. Empty bins have none.
	PMF []*float64 `json:"pmf"`
}

// Values are a variable's values in one ensemble.
type Values struct {
	Ensemble string
	Values   []float64
}

// Distribution bins the values, which must all be there and finite. 0 bins stands for 40.
func (v *Variable) Distribution(name string, bins int, ensembles []Values) Distribution {
	bins = cmp.Or(bins, usualBins)
	low, high := v.extent(ensembles)
	width := (high - low) / float64(bins)
	d := Distribution{
		Name:    name,
		Unit:    v.Unit,
		Formula: v.Formula,
		Edges:   floats.Span(make([]float64, bins+1), low, high),
	}
	for _, e := range ensembles {
		density := make([]float64, bins)
		perValue := 1 / (width * float64(len(e.Values)))
		for _, value := range e.Values {
			bin := min(bins-1, int((value-low)/width))
			density[bin] += perValue
		}
		mean, spread := v.meanAndSpread(e.Values)
		d.Curves = append(d.Curves, Curve{
			Ensemble: e.Ensemble,
			Mean:     mean,
			Spread:   spread,
			Density:  density,
			PMF:      freeEnergies(density),
		})
	}
	return d
}

// extent returns the range that the bins cover.
func (v *Variable) extent(ensembles []Values) (low, high float64) {
	if v.Circular {
		return -180, 180
	}
	low, high = math.Inf(1), math.Inf(-1)
	for _, e := range ensembles {
		low = min(low, slices.Min(e.Values))
		high = max(high, slices.Max(e.Values))
	}
	// A variable that never changes still needs bins of some width.
	narrowest := 1e-6 * (1 + math.Abs(low))
	return low, max(high, low+narrowest)
}

func freeEnergies(densities []float64) []*float64 {
	peak := slices.Max(densities)
	energies := make([]*float64, len(densities))
	for bin, density := range densities {
		if density > 0 {
			energies[bin] = new(math.Log(peak / density))
		}
	}
	return energies
}

// meanAndSpread takes angles around their mean direction, so that 179° and -179° average to 180°.
func (v *Variable) meanAndSpread(values []float64) (mean, spread float64) {
	if !v.Circular {
		return stat.PopMeanStdDev(values, nil)
	}
	radians := floats.ScaleTo(make([]float64, len(values)), math.Pi/180, values)
	mean = degrees(stat.CircularMean(radians, nil))
	variance := 0.0
	for _, value := range values {
		offset := math.Remainder(value-mean, 360)
		variance += offset * offset / float64(len(values))
	}
	return mean, math.Sqrt(variance)
}

// Divergence returns the Jensen-Shannon divergence between two of the curves, in nats.
func (d Distribution) Divergence(a, b int) float64 {
	return stat.JensenShannon(normalised(d.Curves[a].Density), normalised(d.Curves[b].Density))
}
