package geom

import "math"

// Angle returns the angle at the middle one of three points.
func Angle[T Float](x []T, p [3]int) float64 {
	middle := At(x, p[1])
	u := At(x, p[0]).Sub(middle)
	v := At(x, p[2]).Sub(middle)
	return math.Atan2(u.Cross(v).Norm(), u.Dot(v))
}

// Dihedral returns the torsion angle of four points in [-π, π], with the IUPAC sign.
func Dihedral[T Float](x []T, p [4]int) float64 {
	cos, sin := Direction(At(x, p[0]), At(x, p[1]), At(x, p[2]), At(x, p[3]))
	return math.Atan2(sin, cos)
}

// Direction returns the cosine and sine of the torsion angle of four points, or zeros if three of
// them are in line.
func Direction(a, b, c, d Vec) (cos, sin float64) {
	first := b.Sub(a)
	middle := c.Sub(b)
	last := d.Sub(c)
	normal := middle.Cross(last)
	cos = first.Cross(middle).Dot(normal)
	sin = middle.Norm() * first.Dot(normal)
	scale := 1 / math.Sqrt(cos*cos+sin*sin+tiny)
	return cos * scale, sin * scale
}

// Place returns the point at a length from c, an angle at c from b, and a torsion about b-c from a.
// The angles are given as their cosine and sine.
func Place(a, b, c Vec, length float64, angle, torsion [2]float64) Vec {
	const cos, sin = 0, 1
	along := c.Sub(b).Unit()
	normal := b.Sub(a).Cross(along).Unit()
	across := normal.Cross(along).Scale(torsion[cos]).Add(normal.Scale(torsion[sin]))
	return c.Add(across.Scale(length * angle[sin])).Sub(along.Scale(length * angle[cos]))
}

// Volume returns the signed volume spanned by the arms from the first point to the other three.
// Its sign is the handedness of that centre.
func Volume[T Float](x []T, p [4]int) float64 {
	centre := At(x, p[0])
	a := At(x, p[1]).Sub(centre)
	b := At(x, p[2]).Sub(centre)
	c := At(x, p[3]).Sub(centre)
	return a.Dot(b.Cross(c))
}
