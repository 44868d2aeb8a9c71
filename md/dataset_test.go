package md

import (
	"errors"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestPrepareHoldsOutTheEndOfEachTrajectory(t *testing.T) {
	e := openExample(t, 55)
	dataset := datasetOf(t, e.topology,
		writeTemporary(t, "a.xtc", e.Protein, e.frames[:30]...),
		writeTemporary(t, "b.xtc", e.Protein, e.frames[30:]...))
	Equal(t, "held out", dataset.Frames.HeldOut, []int{27, 28, 29, 53, 54})

	geom.Superpose(e.frames[40], e.frames[0], nil)
	Tolerance{Abs: 1e-4}.Check(t, "frame 40", storedFrame(t, dataset, 40), e.frames[40])

	sum := 0.0
	for _, row := range dataset.Frames.Train {
		sum += float64(storedFrame(t, dataset, row)[0])
	}
	Tolerance{Abs: 1e-5}.Check(t, "mean of the training frames", dataset.Mean[0], sum/50)
}

func TestShortTrajectoriesStillHoldOutATenth(t *testing.T) {
	trajectories := slices.Repeat([]Run{{Frames: 2}}, 15)
	holdOut(trajectories)
	_, heldOut := splitRows(trajectories)
	Equal(t, "held out", heldOut, []int{27, 28, 29})
}

func TestANewerFormatIsRefusedForGood(t *testing.T) {
	dir := t.TempDir()
	out := Must(createFramesArray(dir, 1))(t)
	OK(t, out.Finish(Layout{Format: FormatVersion + 1}))
	_, err := OpenSeries(dir)
	Refused(t, err, dir, "upgrade ldfpg")
	var permanent interface{ Permanent() bool }
	Equal(t, "permanent", errors.As(err, &permanent) && permanent.Permanent(), true)
}
