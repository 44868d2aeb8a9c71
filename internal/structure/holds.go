package structure

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// holdDistances moves both atoms of each pair, by equal parts, until they are within their limit.
func holdDistances(x []geom.Vec, limits []Limit) {
	for i := range limits {
		limit := &limits[i]
		a, b := &x[limit.Atoms[0]], &x[limit.Atoms[1]]
		between := a.Sub(*b)
		length := between.Norm() + 1e-6
		move := between.Scale(0.5 * limit.excess(length) / length)
		*a = a.Sub(move)
		*b = b.Add(move)
	}
}

// holdVolumes moves each centre against the plane of its three neighbours, and keeps their centroid.
func holdVolumes(x []geom.Vec, limits []Limit) {
	for i := range limits {
		limit := &limits[i]
		centre := &x[limit.Atoms[0]]
		a, b, c := &x[limit.Atoms[1]], &x[limit.Atoms[2]], &x[limit.Atoms[3]]
		normal := b.Sub(*a).Cross(c.Sub(*a))
		volume := a.Sub(*centre).Dot(normal)
		move := normal.Scale(0.25 * limit.excess(volume) / (normal.Dot(normal) + 1e-3))
		*centre = centre.Add(move.Scale(3))
		*a = a.Sub(move)
		*b = b.Sub(move)
		*c = c.Sub(move)
	}
}

// heldTorsion is a torsion, and the angle that it is to keep.
type heldTorsion struct {
	atoms    [4]int
	cos, sin float64
}

func measureTorsions(x []geom.Vec, torsions [][4]int) []heldTorsion {
	held := make([]heldTorsion, len(torsions))
	for i, atoms := range torsions {
		cos, sin := geom.Direction(x[atoms[0]], x[atoms[1]], x[atoms[2]], x[atoms[3]])
		held[i] = heldTorsion{atoms: atoms, cos: cos, sin: sin}
	}
	return held
}

// holdTorsions moves each torsion's atoms along its gradient (Blondel and Karplus, 1996), by a
// fraction of the way to its angle.
func holdTorsions(x []geom.Vec, torsions []heldTorsion, fraction float64) {
	const tiny = 1e-2 // This keeps the move bounded where three atoms come into line.
	for i := range torsions {
		held := &torsions[i]
		a, b := &x[held.atoms[0]], &x[held.atoms[1]]
		c, d := &x[held.atoms[2]], &x[held.atoms[3]]
		first, axis, last := b.Sub(*a), c.Sub(*b), d.Sub(*c)
		axisSquared := axis.Dot(axis) + tiny
		axisLength := math.Sqrt(axisSquared)

		// The torsion is the angle between the normals m and n of two planes.
		m, n := first.Cross(axis), axis.Cross(last)
		overM := 1 / (m.Dot(m) + tiny)
		overN := 1 / (n.Dot(n) + tiny)
		sineOfError := (held.sin*m.Dot(n) - held.cos*axisLength*first.Dot(n)) * math.Sqrt(overM*overN)

		// These are the torsion's gradients at its four atoms.
		atA := m.Scale(-axisLength * overM)
		atD := n.Scale(axisLength * overN)
		lever := atD.Scale(last.Dot(axis)).Sub(atA.Scale(first.Dot(axis))).Scale(1 / axisSquared)
		atB := lever.Sub(atA)
		atC := lever.Add(atD).Scale(-1)

		steepness := atA.Dot(atA) + atB.Dot(atB) + atC.Dot(atC) + atD.Dot(atD) + tiny
		move := fraction * sineOfError / steepness
		*a = a.Add(atA.Scale(move))
		*b = b.Add(atB.Scale(move))
		*c = c.Add(atC.Scale(move))
		*d = d.Add(atD.Scale(move))
	}
}
