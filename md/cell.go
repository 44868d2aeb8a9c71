package md

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Cell is a periodic cell: its three edge vectors, one after another. The zero value means none.
type Cell [9]float64

// Periodic reports whether there is a cell. The 1 Å cube that stands in for none in PDB files does not count.
func (c *Cell) Periodic() bool {
	volume := math.Abs(c.edge(0).Dot(c.edge(1).Cross(c.edge(2))))
	return volume > 8 && !math.IsInf(volume, 0)
}

// Parameters returns the edge lengths, then the angles α, β and γ in degrees.
func (c *Cell) Parameters() [6]float64 {
	a, b, d := c.edge(0), c.edge(1), c.edge(2)
	angle := func(u, v geom.Vec) float64 { return math.Atan2(u.Cross(v).Norm(), u.Dot(v)) * 180 / math.Pi }
	return [6]float64{a.Norm(), b.Norm(), d.Norm(), angle(b, d), angle(a, d), angle(a, b)}
}

func (c *Cell) edge(i int) geom.Vec { return geom.At(c[:], i) }

// cellOf is the inverse of Parameters, with the first edge along x and the second in the xy plane.
func cellOf(p [6]float64) Cell {
	cos := func(degrees float64) float64 { return math.Cos(degrees * math.Pi / 180) }
	sinGamma := math.Sin(p[5] * math.Pi / 180)
	x, y := cos(p[4]), (cos(p[3])-cos(p[4])*cos(p[5]))/sinGamma
	return Cell{p[0], 0, 0, p[1] * cos(p[5]), p[1] * sinGamma, 0, p[2] * x, p[2] * y, p[2] * math.Sqrt(1-x*x-y*y)}
}

// lattice finds periodic images. Without a cell it leaves every vector as it is.
type lattice struct{ edges, duals [3]geom.Vec }

func (c *Cell) lattice() (l lattice) {
	if c.Periodic() {
		for i := range 3 {
			normal := c.edge((i + 1) % 3).Cross(c.edge((i + 2) % 3))
			l.edges[i], l.duals[i] = c.edge(i), normal.Scale(1/normal.Dot(c.edge(i)))
		}
	}
	return l
}

// shift returns the lattice vector to add to d to make it shortest. This is exact whenever the
// result is under half the cell's narrowest width.
func (l *lattice) shift(d geom.Vec) (s geom.Vec) {
	for i := range 3 {
		s = s.Sub(l.edges[i].Scale(math.RoundToEven(d.Dot(l.duals[i]))))
	}
	return s
}

func (l *lattice) distance(x []float32, i, j int) float64 {
	return l.between(geom.At(x, i), geom.At(x, j))
}

// between returns the distance from a point to the nearest image of another.
func (l *lattice) between(from, to geom.Vec) float64 {
	d := to.Sub(from)
	return d.Add(l.shift(d)).Norm()
}
