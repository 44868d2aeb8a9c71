// Package geom is the geometry of point sets: angles, superposition and neighbour search.
//
// A structure is a flat slice of x, y, z triples. Lengths are in ångström and angles in radians.
package geom

import "math"

// Float is the type of a stored coordinate. Arithmetic is always in float64.
type Float interface{ ~float32 | ~float64 }

// tiny is added under a square root that divides, so that a zero vector gives zero and not NaN.
const tiny = 1e-300

// Vec is a point or a direction.
type Vec struct{ X, Y, Z float64 }

// At returns point i of a structure.
func At[T Float](x []T, i int) Vec {
	p := x[3*i : 3*i+3]
	return Vec{float64(p[0]), float64(p[1]), float64(p[2])}
}

// Set stores point i of a structure.
func Set[T Float](x []T, i int, v Vec) {
	p := x[3*i : 3*i+3]
	p[0], p[1], p[2] = T(v.X), T(v.Y), T(v.Z)
}

// Select returns a new structure of the given points.
func Select[T Float](x []T, points []int) []T {
	out := make([]T, 0, 3*len(points))
	for _, i := range points {
		out = append(out, x[3*i:3*i+3]...)
	}
	return out
}

// Add returns a + b.
func (a Vec) Add(b Vec) Vec { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns a - b.
func (a Vec) Sub(b Vec) Vec { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Scale returns f times a.
func (a Vec) Scale(f float64) Vec { return Vec{f * a.X, f * a.Y, f * a.Z} }

// Dot returns the scalar product.
func (a Vec) Dot(b Vec) float64 { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

// Cross returns the vector product.
func (a Vec) Cross(b Vec) Vec {
	return Vec{a.Y*b.Z - a.Z*b.Y, a.Z*b.X - a.X*b.Z, a.X*b.Y - a.Y*b.X}
}

// Norm returns the length.
func (a Vec) Norm() float64 { return math.Sqrt(a.Dot(a)) }

// Unit returns the vector of length 1 in a's direction, or zero for zero.
func (a Vec) Unit() Vec { return a.Scale(1 / math.Sqrt(a.Dot(a)+tiny)) }

// Distance returns the distance between points i and j.
func Distance[T Float](x []T, i, j int) float64 { return At(x, i).Sub(At(x, j)).Norm() }

// Centroid returns the mean point.
func Centroid[T Float](x []T) Vec {
	var sum Vec
	for i := range len(x) / 3 {
		sum = sum.Add(At(x, i))
	}
	return sum.Scale(3 / float64(len(x)))
}

// Gyration returns the unweighted radius of gyration.
func Gyration[T Float](x []T) float64 {
	centre := Centroid(x)
	sum := 0.0
	for i := range len(x) / 3 {
		d := At(x, i).Sub(centre)
		sum += d.Dot(d)
	}
	return math.Sqrt(3 * sum / float64(len(x)))
}

// RMSD returns the root mean square distance between matching points, without fitting them.
func RMSD[T Float](x, y []T) float64 {
	sum := 0.0
	for i := range x {
		d := float64(x[i]) - float64(y[i])
		sum += d * d
	}
	return math.Sqrt(3 * sum / float64(len(x)))
}

// FirstNonFinite returns the first point with a NaN or infinite coordinate, or -1.
func FirstNonFinite[T Float](x []T) int {
	for i, v := range x {
		finite := math.Abs(float64(v)) <= math.MaxFloat64 // false for NaN too
		if !finite {
			return i / 3
		}
	}
	return -1
}
