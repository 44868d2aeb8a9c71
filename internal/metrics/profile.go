package metrics

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
)

// census sums up an ensemble's torsions and atoms in one pass, in memory that does not grow with its frames.
// Positions are taken from the first reference frame, which keeps the sums small and precise.
type census struct {
	*anatomy
	frames   float64
	torsions []Histogram
	first    []geom.Vec    // sums of each atom's position
	second   [][3]geom.Vec // and of its products with itself
}

// profile is a census that also knows how residues move together.
type profile struct {
	*census
	products linalg.Matrix // sums of the products of all CA coordinates
}

func newCensus(a *anatomy) *census {
	atoms := len(a.Atoms)
	return &census{anatomy: a, torsions: make([]Histogram, len(a.torsions)), first: make([]geom.Vec, atoms), second: make([][3]geom.Vec, atoms)}
}

func newProfile(a *anatomy) *profile {
	return &profile{newCensus(a), linalg.New(3*len(a.ca), 3*len(a.ca))}
}

// add takes superposed structures.
func (p *census) add(ctx context.Context, block linalg.Matrix, origin []float32) error {
	const shares = 16
	p.frames += float64(block.Rows)
	return parallel.Each(ctx, shares, func(share int) {
		for f := range block.Rows {
			x := block.Row(f)
			for t := share * len(p.torsions) / shares; t < (share+1)*len(p.torsions)/shares; t++ {
				p.torsions[t].Add(geom.Dihedral(x, p.anatomy.torsions[t].Atoms))
			}
			for i := share * len(p.first) / shares; i < (share+1)*len(p.first)/shares; i++ {
				d, s := geom.At(x, i).Sub(geom.At(origin, i)), &p.second[i]
				p.first[i] = p.first[i].Add(d)
				s[0], s[1], s[2] = s[0].Add(d.Scale(d.X)), s[1].Add(d.Scale(d.Y)), s[2].Add(d.Scale(d.Z))
			}
		}
	})
}

func (p *profile) add(ctx context.Context, block linalg.Matrix, origin []float32) error {
	if err := p.census.add(ctx, block, origin); err != nil {
		return err
	}
	products, err := linalg.Gram(p.alphaCarbons(block, origin))
	p.products.Add(products)
	return err
}

// alphaCarbons returns the CA coordinates of each structure, less those of origin.
func (a *anatomy) alphaCarbons(block linalg.Matrix, origin []float32) linalg.Matrix {
	out := linalg.New(block.Rows, 3*len(a.ca))
	for f := range block.Rows {
		copy(out.Row(f), geom.Select(block.Row(f), a.ca))
	}
	out.SubRow(geom.Select(origin, a.ca))
	return out
}

func (p *census) mean(atom int) geom.Vec { return p.first[atom].Scale(1 / p.frames) }

func (p *census) covariance(atom int) *mat.Dense {
	c, m := make([]float64, 9), p.mean(atom)
	for row, component := range [3]float64{m.X, m.Y, m.Z} {
		geom.Set(c, row, p.second[atom][row].Scale(1/p.frames).Sub(m.Scale(component)))
	}
	return mat.NewDense(3, 3, c)
}

// fluctuations returns each atom's RMSF.
func (p *census) fluctuations() []float64 {
	out := make([]float64, len(p.first))
	for i := range out {
		out[i] = math.Sqrt(max(0, p.covariance(i).Trace()))
	}
	return out
}

// finish turns the CA products into covariances. Nothing can be added after it.
func (p *profile) finish() {
	mean := make([]float64, p.products.Cols)
	for k, atom := range p.ca {
		geom.Set(mean, k, p.mean(atom))
	}
	for i := range mean {
		row := p.products.Row(i)
		for j, sum := range row {
			row[j] = float32(float64(sum)/p.frames - mean[i]*mean[j])
		}
	}
}

// correlation returns how far the CA atoms of two residues move together, from -1 to 1.
func (p *profile) correlation(i, j int) float64 {
	trace := func(i, j int) float64 {
		return float64(p.products.Row(3 * i)[3*j] + p.products.Row(3*i + 1)[3*j+1] + p.products.Row(3*i + 2)[3*j+2])
	}
	return trace(i, j) / math.Sqrt(trace(i, i)*trace(j, j))
}
