package md

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestATearIsFoundWheneverTryingAllPairsFindsOne(t *testing.T) {
	s := newScene(t, 1)
	atoms := len(s.Atoms)
	pieces := []piece{{atoms: Sequence(atoms)}, {atoms: Sequence(2 * atoms)[atoms:]}}
	cells := [][6]float64{{45, 50, 55, 90, 90, 90}, {55, 55, 55, 60, 60, 90}, {55, 55, 55, 109.47, 109.47, 109.47}}
	Property(t, func(t *rapid.T) {
		f := &Frame{Cell: cellOf(rapid.SampledFrom(cells).Draw(t, "cell"))}
		f.XYZ = append(append(f.XYZ, s.frames[0]...), s.frames[0]...)
		shift := geom.At(Flat(rapid.SliceOfN(rapid.IntRange(-25, 25), 3, 3).Draw(t, "offset")), 0)
		for edge := range 3 {
			shift = shift.Add(f.Cell.edge(edge).Scale(float64(rapid.IntRange(-1, 1).Draw(t, "cells"))))
		}
		translate(f.XYZ[3*atoms:], shift)

		images := f.Cell.lattice()
		var near, touching bool
		for _, i := range pieces[0].atoms {
			for _, j := range pieces[1].atoms {
				near = near || geom.Distance(f.XYZ, i, j) < nearDistance
				touching = touching || images.distance(f.XYZ, i, j) < touchDistance
			}
		}
		Equal(t, "torn", newContacts(pieces, nil, 2*atoms).findTear(f) != nil, touching && !near)
	})
}
