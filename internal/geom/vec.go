// Package geom is the geometry of point sets: angles, superposition and neighbour search.
//
// A structure is a flat slice of x, y, z triples. Lengths are in ångström and angles in radians.
package geom

import "math"

// Float is the type of a stored coordinate. Arithmetic is always in float64.
type Float interface{ ~float32 | ~float64 }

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
func (a Vec) Unit() Vec { return a.Scale(1 / math.Sqrt(a.Dot(a)+1e-300)) }

// Distance returns the distance between points i and j.
func Distance[T Float](x []T, i, j int) float64 { return At(x, i).Sub(At(x, j)).Norm() }

// Angle returns the angle at the middle one of three points.
func Angle[T Float](x []T, p [3]int) float64 {
	u, v := At(x, p[0]).Sub(At(x, p[1])), At(x, p[2]).Sub(At(x, p[1]))
	return math.Atan2(u.Cross(v).Norm(), u.Dot(v))
}

// Dihedral returns the torsion angle of four points in [-π, π], with the IUPAC sign.
func Dihedral[T Float](x []T, p [4]int) float64 {
	cos, sin := Direction(At(x, p[0]), At(x, p[1]), At(x, p[2]), At(x, p[3]))
	return math.Atan2(sin, cos)
}

// Place returns the point at a length from c, an angle at c from b, and a torsion about b-c from a.
// The angles are given as their cosine and sine.
func Place(a, b, c Vec, length float64, angle, torsion [2]float64) Vec {
	along := c.Sub(b).Unit()
	normal := b.Sub(a).Cross(along).Unit()
	across := normal.Cross(along).Scale(torsion[0]).Add(normal.Scale(torsion[1]))
	return c.Add(across.Scale(length * angle[1])).Sub(along.Scale(length * angle[0]))
}

// Direction returns the cosine and sine of the torsion angle of four points, or zeros if three are in line.
func Direction(a, b, c, d Vec) (cos, sin float64) {
	b1, b2, b3 := b.Sub(a), c.Sub(b), d.Sub(c)
	normal := b2.Cross(b3)
	cos, sin = b1.Cross(b2).Dot(normal), b2.Norm()*b1.Dot(normal)
	scale := 1 / math.Sqrt(cos*cos+sin*sin+1e-300)
	return cos * scale, sin * scale
}

// Volume returns the signed volume spanned by the arms from the first point to the other three.
// Its sign is the handedness of that centre.
func Volume[T Float](x []T, p [4]int) float64 {
	o := At(x, p[0])
	return At(x, p[1]).Sub(o).Dot(At(x, p[2]).Sub(o).Cross(At(x, p[3]).Sub(o)))
}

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
	centre, sum := Centroid(x), 0.0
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
		if !(math.Abs(float64(v)) <= math.MaxFloat64) {
			return i / 3
		}
	}
	return -1
}
