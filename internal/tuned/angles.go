package tuned

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// angleBins is the size of the histograms in which a torsion's circle is cut.
const angleBins = 72

// unrolling turns an angle into a plain number, which can diffuse.
type unrolling struct {
	cut    float64 // the angle at which the circle is opened
	origin float32 // the mean of the angles in the turn that starts there
}

// unrollingOf cuts the circle where it is emptiest.
func unrollingOf(counts geom.Histogram) unrolling {
	var cut float64
	least := math.Inf(1)
	for bin := range counts {
		if density := densityAround(counts, bin); density < least {
			least = density
			cut = counts.Middle(bin)
		}
	}
	var sum, total float64
	for bin, count := range counts {
		sum += count * inTurnFrom(cut, counts.Middle(bin))
		total += count
	}
	return unrolling{cut: cut, origin: float32(sum / total)}
}

// densityAround adds up all counts, with weights that halve at a distance of four bins.
func densityAround(counts geom.Histogram, bin int) float64 {
	density := 0.0
	for other, count := range counts {
		ahead := (other - bin + len(counts)) % len(counts)
		away := float64(min(ahead, len(counts)-ahead)) / 4
		density += count / (1 + away*away*away*away)
	}
	return density
}

// apply returns the number for an angle, in radians.
func (u unrolling) apply(angle float64) float32 { return float32(inTurnFrom(u.cut, angle)) - u.origin }

// inTurnFrom returns the same angle in the turn that starts at cut.
func inTurnFrom(cut, angle float64) float64 {
	return angle - 2*math.Pi*math.Floor((angle-cut)/(2*math.Pi))
}
