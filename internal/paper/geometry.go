package paper

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
)

// vectors is the x, y and z of many vectors, each [n, B]. With the components apart and the batch last,
// geometry is all plain element-wise work.
type vectors [3]*Node

// pointsOf views structures [3·A, B] as vectors.
func pointsOf(x *Node) vectors {
	var points vectors
	for axis := range points {
		rows := make([]int, nn.Dim(x, 0)/3)
		for atom := range rows {
			rows[atom] = 3*atom + axis
		}
		points[axis] = nn.RowsAt(x, rows)
	}
	return points
}

// corner returns the point at one position of every torsion.
func corner(points vectors, torsions [][4]int, position int) vectors {
	atoms := make([]int, len(torsions))
	for i, torsion := range torsions {
		atoms[i] = torsion[position]
	}
	return vectors{nn.RowsAt(points[0], atoms), nn.RowsAt(points[1], atoms), nn.RowsAt(points[2], atoms)}
}

func (a vectors) sub(b vectors) vectors {
	return vectors{Sub(a[0], b[0]), Sub(a[1], b[1]), Sub(a[2], b[2])}
}

func (a vectors) dot(b vectors) *Node {
	sum := Add(Mul(a[0], b[0]), Mul(a[1], b[1]))
	return Add(sum, Mul(a[2], b[2]))
}

func (a vectors) cross(b vectors) vectors {
	var c vectors
	for i := range c {
		j, k := (i+1)%3, (i+2)%3
		c[i] = Sub(Mul(a[j], b[k]), Mul(a[k], b[j]))
	}
	return c
}

// length adds a tiny number, so that it has a gradient at zero too.
func (a vectors) length() *Node { return Sqrt(AddScalar(a.dot(a), 1e-12)) }

// dihedrals returns the cosine and sine of each torsion, both times the same positive number.
func dihedrals(points vectors, torsions [][4]int) (cos, sin *Node) {
	second := corner(points, torsions, 1)
	third := corner(points, torsions, 2)
	before := second.sub(corner(points, torsions, 0))
	axis := third.sub(second)
	after := corner(points, torsions, 3).sub(third)
	normal := axis.cross(after)
	cos = before.cross(axis).dot(normal)
	sin = Mul(before.dot(normal), axis.length())
	return cos, sin
}

// angles returns the torsions [n, B] in radians.
//
// GoMLX's Atan2 has no gradient. So this adds a term whose value is zero, and whose gradient is that of
// the arctangent: (c·dsin − s·dcos) / (c² + s²).
func angles(points vectors, torsions [][4]int) *Node {
	cos, sin := dihedrals(points, torsions)
	c, s := StopGradient(cos), StopGradient(sin)
	angle := StopGradient(Atan2(s, c))
	turn := Sub(Mul(c, sin), Mul(s, cos))
	squaredRadius := AddScalar(Add(Square(c), Square(s)), 1e-12)
	return Add(angle, Div(turn, squaredRadius))
}
