package metrics

import (
	"context"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
)

// nearestTwo holds a structure's squared distances to the two nearest of some others.
type nearestTwo struct{ first, second float32 }

// noneFound is where a search starts, for so many structures.
func noneFound(structures int) []nearestTwo {
	far := float32(math.Inf(1))
	return slices.Repeat([]nearestTwo{{first: far, second: far}}, structures)
}

// keepNearest updates what is nearest to each structure with some more candidates.
func keepNearest(nearest []nearestTwo, structures, candidates linalg.Matrix) error {
	squares, err := linalg.SquaredDistances(structures, candidates)
	if err != nil {
		return err
	}
	for f := range squares.Rows {
		best := &nearest[f]
		for _, square := range squares.Row(f) {
			if square < best.second {
				best.second = max(best.first, square)
				best.first = min(best.first, square)
			}
		}
	}
	return nil
}

// medianDistances returns the median distances to the nearest and to the second nearest.
func medianDistances(nearest []nearestTwo) (first, second float64) {
	firsts := make([]float64, len(nearest))
	seconds := make([]float64, len(nearest))
	for f, squares := range nearest {
		firsts[f] = math.Sqrt(float64(squares.first))
		seconds[f] = math.Sqrt(float64(squares.second))
	}
	return median(firsts), median(seconds)
}

// centred returns a copy of structures less the mean one, so that their distances are precise.
func (r *reference) centred(structures linalg.Matrix) linalg.Matrix {
	structures.Data = slices.Clone(structures.Data)
	structures.SubRow(r.centre)
	return structures
}

// findNearest fills in nearest for the ensembles, in one pass over the reference.
func (r *reference) findNearest(ctx context.Context, ensembles ...*ensemble) error {
	centred := make([]linalg.Matrix, len(ensembles))
	for i, e := range ensembles {
		centred[i] = r.centred(e.Matrix)
		e.nearest = noneFound(e.Rows)
	}
	return r.eachBlock(ctx, func(block linalg.Matrix) error {
		block.SubRow(r.centre)
		return parallel.For(ctx, len(ensembles), func(i int) error {
			return keepNearest(ensembles[i].nearest, centred[i], block)
		})
	})
}

// noveltyFigures returns how far structures lie from MD's frames and from each other, over how far
// those frames lie apart. It needs findNearest for the ensemble and for MD's own sample.
func (r *reference) noveltyFigures(e *ensemble) (Figures, error) {
	if len(r.rows) < 2 {
		return Figures{}, nil
	}
	centred := r.centred(e.Matrix)
	within := noneFound(e.Rows)
	if err := keepNearest(within, centred, centred); err != nil {
		return nil, err
	}
	toMD, _ := medianDistances(e.nearest)
	// Within its own set a structure is nearest to itself, so the second nearest counts there.
	_, toEachOther := medianDistances(within)
	_, spacing := medianDistances(r.own.nearest)
	return Figures{"novelty": toMD / spacing, "diversity": toEachOther / spacing}, nil
}
