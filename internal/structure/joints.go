// Package structure goes from torsions to atoms, and mends their local geometry. It has no networks.
package structure

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// JointColumns is the length of a row of [MeasureJoints]: a bond's length, and then a cosine and a
// sine each for its angle and its torsion.
const JointColumns = 5

// joint is the internal coordinates that place an atom after three others.
type joint struct {
	length         float64
	angle, torsion [2]float64 // cosine and sine
}

func (j joint) row() []float32 {
	return linalg.Convert[float32]([]float64{j.length, j.angle[0], j.angle[1], j.torsion[0], j.torsion[1]})
}

func jointOf(row []float32) joint {
	return joint{
		length:  float64(row[0]),
		angle:   [2]float64{float64(row[1]), float64(row[2])},
		torsion: [2]float64{float64(row[3]), float64(row[4])},
	}
}

// MeasureJoints returns the mean internal coordinates of some frames. It has a row for each of the
// tree's joints, and then two for each root: those of its CA and of its C.
func MeasureJoints(tree *md.Tree, frames linalg.Matrix) linalg.Matrix {
	var all [][4]int
	for _, j := range tree.Joints {
		all = append(all, j.Atoms)
	}
	for _, root := range tree.Roots {
		n, ca, c := root[0], root[1], root[2]
		all = append(all, [4]int{c, c, n, ca}, [4]int{n, n, ca, c})
	}
	measures := linalg.New(len(all), JointColumns)
	for i, atoms := range all {
		copy(measures.Row(i), meanJoint(atoms, frames).row())
	}
	return measures
}

func meanJoint(atoms [4]int, frames linalg.Matrix) joint {
	var lengths, angles float64
	var cosines, sines float32
	for f := range frames.Rows {
		x := frames.Row(f)
		lengths += geom.Distance(x, atoms[2], atoms[3])
		angles += geom.Angle(x, [3]int(atoms[1:]))
		a, b := geom.At(x, atoms[0]), geom.At(x, atoms[1])
		c, d := geom.At(x, atoms[2]), geom.At(x, atoms[3])
		cos, sin := geom.Direction(a, b, c, d)
		cosines += float32(cos)
		sines += float32(sin)
	}
	angle := angles / float64(frames.Rows)
	torsion := math.Atan2(float64(sines), float64(cosines))
	return joint{
		length:  lengths / float64(frames.Rows),
		angle:   [2]float64{math.Cos(angle), math.Sin(angle)},
		torsion: [2]float64{math.Cos(torsion), math.Sin(torsion)},
	}
}

// buildChain returns the atoms for the measured joints and the free torsions, in radians. Every root
// starts at the origin.
func buildChain(tree *md.Tree, measures linalg.Matrix, freeTorsion func(i int) float32) []geom.Vec {
	x := make([]geom.Vec, len(tree.Joints)+3*len(tree.Roots))
	for i, root := range tree.Roots {
		n, ca, c := root[0], root[1], root[2]
		toCA := jointOf(measures.Row(len(tree.Joints) + 2*i))
		toC := jointOf(measures.Row(len(tree.Joints) + 2*i + 1))
		x[ca] = geom.Vec{X: toCA.length}
		x[c] = geom.Place(geom.Vec{Y: 1}, x[n], x[ca], toC.length, toC.angle, [2]float64{1, 0})
	}
	free := 0
	for i, link := range tree.Joints {
		j := jointOf(measures.Row(i))
		if link.Free {
			sin, cos := math.Sincos(float64(freeTorsion(free)))
			j.torsion = [2]float64{cos, sin}
			free++
		}
		atoms := link.Atoms
		x[atoms[3]] = geom.Place(x[atoms[0]], x[atoms[1]], x[atoms[2]], j.length, j.angle, j.torsion)
	}
	return x
}
