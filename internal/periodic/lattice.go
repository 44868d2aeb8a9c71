package periodic

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Lattice finds periodic images. Without a cell it leaves every vector as it is.
type Lattice struct {
	edges [3]geom.Vec
	duals [3]geom.Vec // a vector's scalar product with each gives it in units of that edge
}

// NewLattice returns the lattice of a cell.
func NewLattice(cell Cell) Lattice {
	var l Lattice
	if !cell.Periodic() {
		return l
	}
	for i := range 3 {
		l.edges[i] = cell.edge(i)
		normal := cell.edge((i + 1) % 3).Cross(cell.edge((i + 2) % 3))
		l.duals[i] = normal.Scale(1 / normal.Dot(l.edges[i]))
	}
	return l
}

// shift returns the vector of the lattice that, added to d, makes it shortest. This is exact
// whenever the result is under half the cell's narrowest width.
func (l *Lattice) shift(d geom.Vec) geom.Vec {
	var shift geom.Vec
	for i := range 3 {
		cells := math.RoundToEven(d.Dot(l.duals[i]))
		shift = shift.Sub(l.edges[i].Scale(cells))
	}
	return shift
}

// Shortest returns the shortest image of a vector.
func (l *Lattice) Shortest(d geom.Vec) geom.Vec { return d.Add(l.shift(d)) }

// Between returns the distance from a point to the nearest image of another.
func (l *Lattice) Between(from, to geom.Vec) float64 {
	d := to.Sub(from)
	return d.Add(l.shift(d)).Norm()
}

// Distance is Between for two atoms of a structure.
func (l *Lattice) Distance(x []float32, i, j int) float64 {
	return l.Between(geom.At(x, i), geom.At(x, j))
}

// inEdges returns a point in units of the cell's edges.
func (l *Lattice) inEdges(p geom.Vec) geom.Vec {
	return geom.Vec{X: p.Dot(l.duals[0]), Y: p.Dot(l.duals[1]), Z: p.Dot(l.duals[2])}
}

// reachInEdges returns how far a sphere reaches along each edge, in units of that edge.
func (l *Lattice) reachInEdges(radius float64) geom.Vec {
	perAngstrom := geom.Vec{X: l.duals[0].Norm(), Y: l.duals[1].Norm(), Z: l.duals[2].Norm()}
	return perAngstrom.Scale(radius)
}

// vector returns the sum of so many of each edge.
func (l *Lattice) vector(i, j, k int) geom.Vec {
	a := l.edges[0].Scale(float64(i))
	b := l.edges[1].Scale(float64(j))
	c := l.edges[2].Scale(float64(k))
	return a.Add(b).Add(c)
}

// shiftsToMeet returns the vectors of the lattice, other than zero, that make b overlap a.
// The boxes are in units of the cell's edges.
func (l *Lattice) shiftsToMeet(a, b box) []geom.Vec {
	var shifts []geom.Vec
	least := a.low.Sub(b.high)
	most := a.high.Sub(b.low)
	for i := int(math.Ceil(least.X)); float64(i) <= most.X; i++ {
		for j := int(math.Ceil(least.Y)); float64(j) <= most.Y; j++ {
			for k := int(math.Ceil(least.Z)); float64(k) <= most.Z; k++ {
				isZero := i == 0 && j == 0 && k == 0
				if !isZero {
					shifts = append(shifts, l.vector(i, j, k))
				}
			}
		}
	}
	return shifts
}

// Stored is a frame as its file has it. It has atoms that are not among the molecules that are made
// whole, and numbers its atoms in its own way.
type Stored struct {
	Cell Cell
	At   func(atom int) geom.Vec
}
