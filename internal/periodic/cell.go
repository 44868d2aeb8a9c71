// Package periodic undoes the wrapping of molecules into a simulation's periodic cell, and finds
// the frames in which that goes wrong.
//
// It knows atoms only by their numbers, bonds and coordinates. Lengths are in ångström.
package periodic

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Cell is a periodic cell: its three edge vectors, one after another. The zero value means none.
type Cell [9]float64

// CellOf is the inverse of Parameters. The first edge lies along x, and the second in the xy plane.
func CellOf(parameters [6]float64) Cell {
	a, b, c := parameters[0], parameters[1], parameters[2]
	cosAlpha := math.Cos(radians(parameters[3]))
	cosBeta := math.Cos(radians(parameters[4]))
	cosGamma := math.Cos(radians(parameters[5]))
	sinGamma := math.Sin(radians(parameters[5]))

	// These are the direction of the third edge.
	x := cosBeta
	y := (cosAlpha - cosBeta*cosGamma) / sinGamma
	z := math.Sqrt(1 - x*x - y*y)
	return Cell{
		a, 0, 0,
		b * cosGamma, b * sinGamma, 0,
		c * x, c * y, c * z,
	}
}

// Parameters returns the edge lengths, then the angles α, β and γ in degrees.
func (cell *Cell) Parameters() [6]float64 {
	a, b, c := cell.edge(0), cell.edge(1), cell.edge(2)
	return [6]float64{
		a.Norm(), b.Norm(), c.Norm(),
		degreesBetween(b, c), degreesBetween(a, c), degreesBetween(a, b),
	}
}

// Periodic reports whether there is a cell. The 1 Å cube that stands in for none in PDB files does
// not count.
func (cell *Cell) Periodic() bool {
	const smallestVolume = 8
	base := cell.edge(1).Cross(cell.edge(2))
	volume := math.Abs(cell.edge(0).Dot(base))
	return volume > smallestVolume && !math.IsInf(volume, 0)
}

func (cell *Cell) edge(i int) geom.Vec { return geom.At(cell[:], i) }

func radians(degrees float64) float64 { return degrees * math.Pi / 180 }

func degreesBetween(u, v geom.Vec) float64 {
	return math.Atan2(u.Cross(v).Norm(), u.Dot(v)) * 180 / math.Pi
}
