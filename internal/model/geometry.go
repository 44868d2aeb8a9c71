package model

import (
	. "github.com/gomlx/gomlx/core/graph"
)

// vectors is the x, y and z of many vectors, each [n, B]. With the components apart and the batch last,
// geometry is all plain element-wise work.
type vectors [3]*Node

// pointsOf views structures [3·A, B] as vectors.
func pointsOf(x *Node) (v vectors) {
	for axis := range v {
		rows := make([]int, dim(x, 0)/3)
		for i := range rows {
			rows[i] = 3*i + axis
		}
		v[axis] = rowsAt(x, rows)
	}
	return v
}

// corner returns the point at one position of every tuple of atoms.
func corner(points vectors, tuples [][4]int, position int) vectors {
	atoms := make([]int, len(tuples))
	for i, t := range tuples {
		atoms[i] = t[position]
	}
	return vectors{rowsAt(points[0], atoms), rowsAt(points[1], atoms), rowsAt(points[2], atoms)}
}

func (a vectors) sub(b vectors) vectors {
	return vectors{Sub(a[0], b[0]), Sub(a[1], b[1]), Sub(a[2], b[2])}
}

func (a vectors) dot(b vectors) *Node {
	return Add(Add(Mul(a[0], b[0]), Mul(a[1], b[1])), Mul(a[2], b[2]))
}

func (a vectors) cross(b vectors) (c vectors) {
	for i := range c {
		j, k := (i+1)%3, (i+2)%3
		c[i] = Sub(Mul(a[j], b[k]), Mul(a[k], b[j]))
	}
	return c
}

// length has a gradient at zero too.
func (a vectors) length() *Node { return Sqrt(AddScalar(a.dot(a), 1e-12)) }

// dihedrals returns the cosine and sine of each torsion, both times the same positive number.
func dihedrals(points vectors, torsions [][4]int) (cos, sin *Node) {
	b, c := corner(points, torsions, 1), corner(points, torsions, 2)
	b1, b2, b3 := b.sub(corner(points, torsions, 0)), c.sub(b), corner(points, torsions, 3).sub(c)
	normal := b2.cross(b3)
	return b1.cross(b2).dot(normal), Mul(b1.dot(normal), b2.length())
}
