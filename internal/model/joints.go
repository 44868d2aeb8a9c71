package model

import (
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// The columns of a joint's measures: a length, and a cosine and sine each for its angle and its torsion.
const jointLength, jointAngle, jointTorsion, jointMeasures = 0, 1, 3, 5

// measureJoints returns the mean internal coordinates of some frames: a row for each joint, then two for each root.
func measureJoints(tree *md.Tree, frames linalg.Matrix) linalg.Matrix {
	joints := slices.Clone(tree.Joints)
	for _, root := range tree.Roots {
		n, ca, c := root[0], root[1], root[2]
		joints = append(joints, md.Joint{Atoms: [4]int{c, c, n, ca}}, md.Joint{Atoms: [4]int{n, n, ca, c}})
	}
	out := linalg.New(len(joints), jointMeasures)
	for i, joint := range joints {
		var length, angle float64
		var sum, one [2]float32
		for f := range frames.Rows {
			x, t := frames.Row(f), joint.Atoms
			putDirection(one[:], x, t)
			length, angle, sum = length+geom.Distance(x, t[2], t[3]), angle+geom.Angle(x, [3]int(t[1:])), [2]float32{sum[0] + one[0], sum[1] + one[1]}
		}
		angle, torsion := angle/float64(frames.Rows), math.Atan2(float64(sum[1]), float64(sum[0]))
		copy(out.Row(i), linalg.Convert[float32]([]float64{length / float64(frames.Rows), math.Cos(angle), math.Sin(angle), math.Cos(torsion), math.Sin(torsion)}))
	}
	return out
}

// buildChain returns the atoms for the measures and the free torsions, with every root at the origin.
func buildChain(tree *md.Tree, measures linalg.Matrix, free func(i int) float32) []geom.Vec {
	direction := func(row []float32) [2]float64 { return [2]float64{float64(row[0]), float64(row[1])} }
	x := make([]geom.Vec, len(tree.Joints)+3*len(tree.Roots))
	for i, root := range tree.Roots {
		first, second := measures.Row(len(tree.Joints)+2*i), measures.Row(len(tree.Joints)+2*i+1)
		x[root[1]] = geom.Vec{X: float64(first[jointLength])}
		x[root[2]] = geom.Place(geom.Vec{Y: 1}, x[root[0]], x[root[1]], float64(second[jointLength]), direction(second[jointAngle:]), [2]float64{1, 0})
	}
	turned := 0
	for i, joint := range tree.Joints {
		row, t := measures.Row(i), joint.Atoms
		torsion := direction(row[jointTorsion:])
		if joint.Free {
			torsion[1], torsion[0] = math.Sincos(float64(free(turned)))
			turned++
		}
		x[t[3]] = geom.Place(x[t[0]], x[t[1]], x[t[2]], float64(row[jointLength]), direction(row[jointAngle:]), torsion)
	}
	return x
}
