package metrics

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Analysis is what a score holds besides single numbers.
type Analysis struct {
	Portrait
	Variables []Distribution `json:"variables"`
	Latents   []Projection   `json:"latent_pca"`
}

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

// Distribution bins the values, which must all be there and finite.
func (v *Variable) Distribution(name string, bins int, ensembles []Values) Distribution {
	low, high := -180.0, 180.0
	if !v.Circular {
		low, high = math.Inf(1), math.Inf(-1)
		for _, e := range ensembles {
			low, high = min(low, slices.Min(e.Values)), max(high, slices.Max(e.Values))
		}
	}
	bins, high = cmp.Or(bins, 40), max(high, low+1e-6*(1+math.Abs(low)))
	d, width := Distribution{name, v.Unit, v.Formula, floats.Span(make([]float64, bins+1), low, high), nil}, (high-low)/float64(bins)
	for _, e := range ensembles {
		c := Curve{Ensemble: e.Ensemble, Density: make([]float64, bins), PMF: make([]*float64, bins)}
		c.Mean, c.Spread = v.meanAndSpread(e.Values)
		for _, value := range e.Values {
			c.Density[min(bins-1, int((value-low)/width))] += 1 / (width * float64(len(e.Values)))
		}
		for b, density := range c.Density {
			if density > 0 {
				c.PMF[b] = new(math.Log(slices.Max(c.Density) / density))
			}
		}
		d.Curves = append(d.Curves, c)
	}
	return d
}

// meanAndSpread takes angles around their mean direction, so that 179° and -179° average to 180°.
func (v *Variable) meanAndSpread(values []float64) (mean, spread float64) {
	if !v.Circular {
		return stat.PopMeanStdDev(values, nil)
	}
	mean = stat.CircularMean(floats.ScaleTo(make([]float64, len(values)), math.Pi/180, values), nil) * 180 / math.Pi
	for _, value := range values {
		spread += math.Pow(math.Remainder(value-mean, 360), 2) / float64(len(values))
	}
	return mean, math.Sqrt(spread)
}

// Divergence returns the Jensen-Shannon divergence between two of the curves, in nats.
func (d Distribution) Divergence(a, b int) float64 {
	shares := func(c Curve) []float64 {
		return floats.ScaleTo(make([]float64, len(c.Density)), 1/floats.Sum(c.Density), c.Density)
	}
	return stat.JensenShannon(shares(d.Curves[a]), shares(d.Curves[b]))
}

// Projection is latents or coordinates on the first two principal components of MD's.
type Projection struct {
	Part      string       `json:"part"`
	Explained [2]float64   `json:"explained"` // each component's share of MD's variance
	MD        [][2]float32 `json:"md"`
	Generated [][2]float32 `json:"generated"`
}

// Project centres and fits on the MD latents only, without scaling. It looks at size numbers from offset on.
func Project(part string, offset, size int, frames, generated *md.Series) (p Projection, err error) {
	read := func(s *md.Series, most int) (linalg.Matrix, error) {
		values, err := s.GatherPart(train.Spread(md.Sequence(s.Len()), min(most, s.Len())), offset, size)
		return linalg.Of(values, size), err
	}
	own, err := read(frames, 2*MaxSamples)
	if err != nil {
		return p, err
	}
	model, err := read(generated, MaxSamples)
	if err != nil {
		return p, err
	}
	mean := make([]float32, size)
	for i, v := range own.Data {
		mean[i%size] += v / float32(own.Rows)
	}
	own.SubRow(mean)
	model.SubRow(mean)
	variances, axes, err := linalg.Principal(func(visit func(linalg.Matrix) error) error { return visit(own) }, size, min(2, size), 6)
	if err != nil {
		return p, err
	}
	p.Part = part
	for k, variance := range variances {
		p.Explained[k] = variance * float64(own.Rows) / max(1e-30, floats.Sum(linalg.Convert[float64](own.SquaredNorms())))
		if axis := axes.Row(k); -slices.Min(axis) > slices.Max(axis) { // the largest loading is made positive
			for j := range axis {
				axis[j] = -axis[j]
			}
		}
	}
	if p.MD, err = onAxes(own, axes); err == nil {
		p.Generated, err = onAxes(model, axes)
	}
	return p, err
}

func onAxes(latents, axes linalg.Matrix) ([][2]float32, error) {
	projected, err := linalg.MulT(latents, axes)
	return inPlane(projected, 1), err
}

func inPlane(projected linalg.Matrix, scale float32) [][2]float32 {
	points := make([][2]float32, projected.Rows)
	for i := range points {
		for k, v := range projected.Row(i) {
			points[i][k] = scale * v
		}
	}
	return points
}
