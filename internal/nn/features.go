package nn

import (
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// unitFrame returns the centre and the scale that bring a protein's coordinates to about unit variance.
func unitFrame(d *md.Dataset) (centre geom.Vec, scale float64) {
	return geom.Centroid(d.Mean), geom.Gyration(d.Mean) / math.Sqrt(3)
}

// Standardised returns a structure's coordinates about the protein's centre, at about unit variance.
func Standardised(d *md.Dataset, x []float32) []float32 {
	centre, scale := unitFrame(d)
	standardised := make([]float32, len(x))
	for atom := range len(x) / 3 {
		offset := geom.At(x, atom).Sub(centre)
		geom.Set(standardised, atom, offset.Scale(1/scale))
	}
	return standardised
}

// Absolute returns the origin, repeated for every atom, and the unit in which networks see absolute
// coordinates.
func Absolute(d *md.Dataset) (origin []float32, unit float64) {
	centre, unit := unitFrame(d)
	point := []float32{float32(centre.X), float32(centre.Y), float32(centre.Z)}
	return slices.Repeat(point, len(d.Atoms)), unit
}

// Direction returns the cosine and the sine of a torsion in a structure.
func Direction(x []float32, torsion [4]int) (cos, sin float32) {
	a, b := geom.At(x, torsion[0]), geom.At(x, torsion[1])
	c, d := geom.At(x, torsion[2]), geom.At(x, torsion[3])
	exactCos, exactSin := geom.Direction(a, b, c, d)
	return float32(exactCos), float32(exactSin)
}
