package metrics

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
)

// census sums up an ensemble's torsions and atoms in one pass, in memory that does not grow with
// its frames.
type census struct {
	*anatomy
	// origin is the structure that positions are taken from, which keeps the sums small and precise.
	origin     []float32
	frames     float64
	histograms []Histogram // by torsion
	moments    []moments   // by atom
}

// moments are the sums of an atom's position, and of that position times each of its components.
type moments struct {
	sum      geom.Vec
	products [3]geom.Vec
}

func (m *moments) add(position geom.Vec) {
	m.sum = m.sum.Add(position)
	m.products[0] = m.products[0].Add(position.Scale(position.X))
	m.products[1] = m.products[1].Add(position.Scale(position.Y))
	m.products[2] = m.products[2].Add(position.Scale(position.Z))
}

func newCensus(a *anatomy, origin []float32) *census {
	return &census{
		anatomy:    a,
		origin:     origin,
		histograms: make([]Histogram, len(a.torsions)),
		moments:    make([]moments, len(a.Atoms)),
	}
}

// censusParts is how many parts the torsions and atoms are cut into, for the cores to take.
const censusParts = 16

// partOf returns where a part of so many items starts and ends.
func partOf(items, part int) (first, end int) {
	return part * items / censusParts, (part + 1) * items / censusParts
}

// add takes superposed structures. Each sum takes them in their order on a single core, so that it
// does not depend on the number of cores.
func (c *census) add(ctx context.Context, structures linalg.Matrix) error {
	c.frames += float64(structures.Rows)
	return parallel.Each(ctx, censusParts, func(part int) {
		firstTorsion, endTorsion := partOf(len(c.torsions), part)
		firstAtom, endAtom := partOf(len(c.moments), part)
		for f := range structures.Rows {
			x := structures.Row(f)
			for t := firstTorsion; t < endTorsion; t++ {
				c.histograms[t].Add(geom.Dihedral(x, c.torsions[t].Atoms))
			}
			for atom := firstAtom; atom < endAtom; atom++ {
				position := geom.At(x, atom).Sub(geom.At(c.origin, atom))
				c.moments[atom].add(position)
			}
		}
	})
}

// mean returns an atom's mean position, from its place in the origin.
func (c *census) mean(atom int) geom.Vec { return c.moments[atom].sum.Scale(1 / c.frames) }

func (c *census) covariance(atom int) *mat.Dense {
	mean := c.mean(atom)
	values := make([]float64, 9)
	for row, component := range [3]float64{mean.X, mean.Y, mean.Z} {
		meanProduct := c.moments[atom].products[row].Scale(1 / c.frames)
		geom.Set(values, row, meanProduct.Sub(mean.Scale(component)))
	}
	return mat.NewDense(3, 3, values)
}

// fluctuations returns each atom's RMSF.
func (c *census) fluctuations() []float64 {
	rmsf := make([]float64, len(c.moments))
	for atom := range rmsf {
		rmsf[atom] = safeSqrt(c.covariance(atom).Trace())
	}
	return rmsf
}

// gaussianDistances returns the squared 2-Wasserstein distance between each atom's two Gaussians.
// With covariances A and B, that is |shift of the mean|² + tr A + tr B - 2 tr √(√A B √A).
func (c *census) gaussianDistances(other *census) ([]float64, error) {
	squares := make([]float64, len(c.Atoms))
	for atom := range squares {
		a, b := c.covariance(atom), other.covariance(atom)
		overlaps, err := squaredOverlaps(a, b)
		if err != nil {
			return nil, err
		}
		shift := c.mean(atom).Sub(other.mean(atom))
		squares[atom] = shift.Dot(shift) + a.Trace() + b.Trace()
		for _, square := range overlaps {
			squares[atom] -= 2 * safeSqrt(square)
		}
	}
	return squares, nil
}

// squaredOverlaps returns the eigenvalues of √A B √A.
func squaredOverlaps(a, b *mat.Dense) ([]float64, error) {
	variances, axes, err := linalg.Eigen(a)
	if err != nil {
		return nil, err
	}
	// A's axes, each scaled by its deviation, are √A but for a rotation, which changes no eigenvalue.
	axes.Apply(func(row, _ int, v float64) float64 { return v * safeSqrt(variances[row]) }, axes)
	var product mat.Dense
	product.Product(axes, b, axes.T())
	eigenvalues, _, err := linalg.Eigen(&product)
	return eigenvalues, err
}
