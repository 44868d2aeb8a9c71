package metrics

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// leastVariance keeps the explained fractions finite for MD that does not move.
const leastVariance = 1e-30

// Projection is latents or coordinates on the first two principal components of MD's.
type Projection struct {
	Part      string       `json:"part"`
	Explained [2]float64   `json:"explained"` // each component's fraction of MD's variance
	MD        [][2]float32 `json:"md"`
	Generated [][2]float32 `json:"generated"`
}

// Project centres and fits on the MD latents only, without scaling. It uses size numbers of each
// latent, from offset on.
func Project(part string, offset, size int, frames, generated *md.Series) (Projection, error) {
	own, err := readEvenly(frames, 2*MaxSamples, offset, size)
	if err != nil {
		return Projection{}, err
	}
	model, err := readEvenly(generated, MaxSamples, offset, size)
	if err != nil {
		return Projection{}, err
	}
	mean := make([]float32, size)
	for i, v := range own.Data {
		mean[i%size] += v / float32(own.Rows)
	}
	own.SubRow(mean)
	model.SubRow(mean)

	explained, axes, err := principalPlane(own)
	if err != nil {
		return Projection{}, err
	}
	ownOnAxes, err := linalg.MulT(own, axes)
	if err != nil {
		return Projection{}, err
	}
	modelOnAxes, err := linalg.MulT(model, axes)
	if err != nil {
		return Projection{}, err
	}
	return Projection{
		Part:      part,
		Explained: explained,
		MD:        inPlane(ownOnAxes, 1),
		Generated: inPlane(modelOnAxes, 1),
	}, nil
}

// readEvenly returns a part of each of at most so many rows, which are spread over the series.
func readEvenly(s *md.Series, most, offset, size int) (linalg.Matrix, error) {
	rows := train.Spread(md.Sequence(s.Len()), min(most, s.Len()))
	values, err := s.GatherPart(rows, offset, size)
	if err != nil {
		return linalg.Matrix{}, err
	}
	return linalg.Of(values, size), nil
}

// principalPlane returns the first two components of centred rows, or one if the rows have only one
// number, and the fraction of the variance that each explains.
func principalPlane(centred linalg.Matrix) (explained [2]float64, axes linalg.Matrix, err error) {
	const passes = 6
	oneBlock := func(visit func(linalg.Matrix) error) error { return visit(centred) }
	variances, axes, err := linalg.Principal(oneBlock, centred.Cols, min(2, centred.Cols), passes)
	if err != nil {
		return explained, axes, err
	}
	sumOfSquares := floats.Sum(linalg.Convert[float64](centred.SquaredNorms()))
	for k, variance := range variances {
		explained[k] = variance * float64(centred.Rows) / max(leastVariance, sumOfSquares)
		orient(axes.Row(k))
	}
	return explained, axes, nil
}

// orient makes an axis's largest loading positive, since its sign is otherwise arbitrary.
func orient(axis []float32) {
	if -slices.Min(axis) > slices.Max(axis) {
		for i := range axis {
			axis[i] = -axis[i]
		}
	}
}

// inPlane turns rows of up to two numbers into scaled points.
func inPlane(projected linalg.Matrix, scale float32) [][2]float32 {
	points := make([][2]float32, projected.Rows)
	for i := range points {
		for k, v := range projected.Row(i) {
			points[i][k] = scale * v
		}
	}
	return points
}
