package periodic_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// exampleStructure returns the coordinates of the embedded protein.
func exampleStructure(t *testing.T) []float32 {
	topology, _ := Example(t)
	reader := Must(formats.Open(topology))(t)
	defer reader.Close()
	var frame codec.Frame
	OK(t, reader.Next(&frame))
	return frame.XYZ
}

// drawShift draws an offset of up to 25 Å along each axis, into a cell nearby.
func drawShift(t *rapid.T, cell periodic.Cell) geom.Vec {
	offset := rapid.SliceOfN(rapid.IntRange(-25, 25), 3, 3).Draw(t, "offset")
	shift := geom.At(Flat(offset), 0)
	for edge := range 3 {
		cells := rapid.IntRange(-1, 1).Draw(t, "cells")
		shift = shift.Add(geom.At(cell[:], edge).Scale(float64(cells)))
	}
	return shift
}

func TestATearIsFoundWheneverMeasuringAllPairsFindsOne(t *testing.T) {
	const touchDistance, nearDistance = 4.5, 6.0
	structure := exampleStructure(t)
	atoms := len(structure) / 3
	var original, copied periodic.Piece
	for atom := range atoms {
		original.Atoms = append(original.Atoms, atom)
		copied.Atoms = append(copied.Atoms, atoms+atom)
	}
	cells := [][6]float64{
		{45, 50, 55, 90, 90, 90},
		{55, 55, 55, 60, 60, 90},
		{55, 55, 55, 109.47, 109.47, 109.47},
	}
	Property(t, func(t *rapid.T) {
		cell := periodic.CellOf(rapid.SampledFrom(cells).Draw(t, "cell"))
		shift := drawShift(t, cell)
		x := slices.Concat(structure, structure)
		for _, atom := range copied.Atoms {
			geom.Set(x, atom, geom.At(x, atom).Add(shift))
		}

		images := periodic.NewLattice(cell)
		var near, touching bool
		for _, i := range original.Atoms {
			for _, j := range copied.Atoms {
				near = near || geom.Distance(x, i, j) < nearDistance
				touching = touching || images.Distance(x, i, j) < touchDistance
			}
		}
		contacts := periodic.NewContacts([]periodic.Piece{original, copied}, nil)
		tear := contacts.FindTear(x, periodic.Stored{Cell: cell})
		Equal(t, "torn", tear != nil, touching && !near)
	})
}
