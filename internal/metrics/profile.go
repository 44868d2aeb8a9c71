package metrics

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
)

// profile is a census that also knows how residues move together.
type profile struct {
	*census
	// alphaCovariance is that of all CA coordinates. Until finish, it holds their summed products.
	alphaCovariance linalg.Matrix
}

func newProfile(a *anatomy, origin []float32) *profile {
	size := 3 * len(a.ca)
	return &profile{census: newCensus(a, origin), alphaCovariance: linalg.New(size, size)}
}

// add takes superposed structures.
func (p *profile) add(ctx context.Context, structures linalg.Matrix) error {
	if err := p.census.add(ctx, structures); err != nil {
		return err
	}
	products, err := linalg.Gram(p.alphaCarbons(structures, p.origin))
	if err != nil {
		return err
	}
	p.alphaCovariance.Add(products)
	return nil
}

// finish turns the summed products into covariances. Nothing can be added after it.
func (p *profile) finish() {
	mean := make([]float64, p.alphaCovariance.Cols)
	for k, atom := range p.ca {
		geom.Set(mean, k, p.mean(atom))
	}
	for i := range mean {
		row := p.alphaCovariance.Row(i)
		for j, sum := range row {
			row[j] = float32(float64(sum)/p.frames - mean[i]*mean[j])
		}
	}
}

// jointMotion returns the mean scalar product of the displacements of two CA atoms.
func (p *profile) jointMotion(i, j int) float64 {
	x := p.alphaCovariance.Row(3 * i)[3*j]
	y := p.alphaCovariance.Row(3*i + 1)[3*j+1]
	z := p.alphaCovariance.Row(3*i + 2)[3*j+2]
	return float64(x + y + z)
}

// correlation returns how far two CA atoms move together, from -1 to 1.
func (p *profile) correlation(i, j int) float64 {
	return p.jointMotion(i, j) / math.Sqrt(p.jointMotion(i, i)*p.jointMotion(j, j))
}

// correlationError returns the root mean square difference of two matrices of correlations.
func (p *profile) correlationError(other *profile) float64 {
	// The matrices are symmetric and have equal diagonals, so the lower triangle counts twice.
	sum := 0.0
	for i := range p.ca {
		for j := range i {
			difference := p.correlation(i, j) - other.correlation(i, j)
			sum += 2 * difference * difference
		}
	}
	return math.Sqrt(sum) / float64(len(p.ca))
}
