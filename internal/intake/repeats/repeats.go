// Package repeats finds the frames that appear twice among a simulation's trajectories, and says
// whether they spoil the frames that are held out from training.
package repeats

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Fingerprints has a hash of the coordinates of each frame, over all trajectories in their order.
// A frame's position in it is its row.
type Fingerprints []uint64

// Add appends a frame.
func (f *Fingerprints) Add(x []float32) {
	const odd = 0x9e3779b97f4a7c15 // multiplying by it spreads each bit over the higher ones
	var hash uint64
	for i := 0; i < len(x); i += 3 {
		xy := uint64(math.Float32bits(x[i]))<<32 | uint64(math.Float32bits(x[i+1]))
		z := uint64(math.Float32bits(x[i+2]))
		hash = bits.RotateLeft64((hash^xy)*odd, 29) + z*odd
	}
	*f = append(*f, hash)
}

// originals returns, for each row, the first row with the same coordinates. Mostly that is itself.
// It sorts the rows, which takes much less memory than a map of millions of hashes.
func (f Fingerprints) originals() []int32 {
	originals := make([]int32, len(f))
	for row := range originals {
		originals[row] = int32(row)
	}
	sorted := slices.Clone(originals)
	slices.SortFunc(sorted, func(a, b int32) int {
		return cmp.Or(cmp.Compare(f[a], f[b]), cmp.Compare(a, b))
	})
	for i := 1; i < len(sorted); i++ {
		before, row := sorted[i-1], sorted[i]
		if f[row] == f[before] {
			originals[row] = originals[before]
		}
	}
	return originals
}

// Trajectory counts the frames from one file. Its last HeldOut frames are kept from training.
type Trajectory struct{ Frames, HeldOut int }

// Place is a frame of a trajectory. Both count from 0, and Frame counts only the added frames.
type Place struct{ Trajectory, Frame int }

// places yields each frame's row and place.
func places(trajectories []Trajectory) iter.Seq2[int, Place] {
	return func(yield func(int, Place) bool) {
		row := 0
		for i, trajectory := range trajectories {
			for frame := range trajectory.Frames {
				if !yield(row, Place{Trajectory: i, Frame: frame}) {
					return
				}
				row++
			}
		}
	}
}

// Repeats sums up the frames that are the same as an earlier one.
type Repeats struct {
	Count        int
	InTrajectory []int // how many of them each trajectory has
	First        Place // the first of them
	Original     Place // the frame that First repeats
	Earliest     int   // the least Frame that any of them has
	Latest       int   // the greatest

	HeldOut int // all held-out frames, repeated or not
	Leaked  int // those of them that are also trained on
}

// Find returns the repeats among the frames, which the trajectories divide between them.
func (f Fingerprints) Find(trajectories []Trajectory) Repeats {
	found := Repeats{InTrajectory: make([]int, len(trajectories)), Earliest: math.MaxInt}
	originals := f.originals()
	for row, place := range places(trajectories) {
		original := int(originals[row])
		if original == row {
			continue
		}
		if found.Count == 0 {
			found.First = place
			found.Original = placeOf(original, trajectories)
		}
		found.Count++
		found.InTrajectory[place.Trajectory]++
		found.Earliest = min(found.Earliest, place.Frame)
		found.Latest = max(found.Latest, place.Frame)
	}
	found.countLeaks(originals, trajectories)
	return found
}

func placeOf(row int, trajectories []Trajectory) Place {
	place := Place{Frame: row}
	for place.Frame >= trajectories[place.Trajectory].Frames {
		place.Frame -= trajectories[place.Trajectory].Frames
		place.Trajectory++
	}
	return place
}

func (r *Repeats) countLeaks(originals []int32, trajectories []Trajectory) {
	isHeldOut := func(place Place) bool {
		trajectory := trajectories[place.Trajectory]
		return place.Frame >= trajectory.Frames-trajectory.HeldOut
	}
	trained := make([]bool, len(originals)) // by the row of an original
	for row, place := range places(trajectories) {
		if !isHeldOut(place) {
			trained[originals[row]] = true
		}
	}
	for row, place := range places(trajectories) {
		if !isHeldOut(place) {
			continue
		}
		r.HeldOut++
		if trained[originals[row]] {
			r.Leaked++
		}
	}
}

// SpoilScores reports whether so much of what is held out is trained on that scores against it
// mislead. The parts of a simulation have one frame in common at each seam, which does no harm
// unless little else is held out.
func (r *Repeats) SpoilScores() bool {
	trajectories := len(r.InTrajectory)
	beyondSeams := r.Leaked > trajectories && r.Leaked > r.HeldOut/10
	mostOfThem := r.Leaked > 1 && r.Leaked > r.HeldOut/2
	return beyondSeams || mostOfThem
}
