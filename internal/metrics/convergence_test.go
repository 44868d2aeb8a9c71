package metrics

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
)

// shuffledFrames is 1,000 frames of the example in a random order, which makes them converged, with
// the first residue moved in some rows.
type shuffledFrames struct {
	data  *md.Dataset
	order []int
	moved func(row int) bool
}

func (s shuffledFrames) Read(row int, x []float32) error {
	if err := s.data.Frames.Read(s.order[row], x); err != nil {
		return err
	}
	if s.moved(row) {
		for atom := range s.data.Residues[0].End {
			geom.Set(x, atom, geom.At(x, atom).Add(geom.Vec{Z: 10}))
		}
	}
	return nil
}

// convergenceOf judges shuffled frames that are cut into so many equal trajectories.
func convergenceOf(t *testing.T, trajectories int, moved func(row int) bool) Convergence {
	d := exampleDataset(t)
	order := draw(md.Sequence(d.Frames.Len()), "test")
	frames := shuffledFrames{data: d, order: order, moved: moved}
	r := Must(newReference(t.Context(), d.Protein, frames, md.Sequence(len(order))))(t)
	lengths := slices.Repeat([]md.Run{{Frames: len(order) / trajectories}}, trajectories)
	return Must(r.convergence(t.Context(), lengths))(t)
}

func sidesDiffer(f Figures) bool { return f["rmwd"] > 2*f["md.rmwd"] }

func TestTrajectoriesThatDifferShowInTheirSplitAlone(t *testing.T) {
	c := convergenceOf(t, 2, func(row int) bool { return row >= 500 })
	Equal(t, "the trajectories differ", sidesDiffer(c.Trajectories), true)
	Equal(t, "the halves differ", sidesDiffer(c.Halves), false)

	first, last := c.Trace[0], c.Trace[999]
	Equal(t, "where the trace starts", []int{first.Trajectory, first.Frame}, []int{1, 1})
	Equal(t, "where the trace ends", []int{last.Trajectory, last.Frame}, []int{2, 500})
	Tolerance{Abs: 1e-3}.Check(t, "the first frame from itself", first.RMSD, 0)
}

func TestAnEarlyDriftShowsInTheHalvesAndItsTenths(t *testing.T) {
	c := convergenceOf(t, 2, func(row int) bool { return row%500 < 100 })
	Equal(t, "the trajectories differ", sidesDiffer(c.Trajectories), false)
	Equal(t, "the halves differ", sidesDiffer(c.Halves), true)
	Equal(t, "two tenths stand out", slices.Min(c.Drift[:2]) > 4*slices.Max(c.Drift[2:]), true)
}

func TestASplitWithAnEmptySideHasNoFigures(t *testing.T) {
	never := func(int) bool { return false }
	singleFrames := convergenceOf(t, 1000, never)
	Equal(t, "figures of the halves of single frames", len(singleFrames.Halves), 0)
	Equal(t, "drift of single frames", len(singleFrames.Drift), 0)
	Equal(t, "figures of one trajectory against none", len(convergenceOf(t, 1, never).Trajectories), 0)
}
