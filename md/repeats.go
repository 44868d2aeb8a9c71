package md

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// fingerprints has a hash of the coordinates of each frame, over all runs.
type fingerprints []uint64

func (f *fingerprints) add(x []float32) {
	const odd = 0x9e3779b97f4a7c15 // spreads each bit over the higher ones
	var hash uint64
	for i := 0; i < len(x); i += 3 {
		xy := uint64(math.Float32bits(x[i]))<<32 | uint64(math.Float32bits(x[i+1]))
		z := uint64(math.Float32bits(x[i+2]))
		hash = bits.RotateLeft64((hash^xy)*odd, 29) + z*odd
	}
	*f = append(*f, hash)
}

// originals returns, for each frame, the first one with the same coordinates, which is mostly itself.
func (f fingerprints) originals() []int32 {
	rows := make([]int32, len(f))
	for i := range rows {
		rows[i] = int32(i)
	}
	originals := slices.Clone(rows)
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Or(cmp.Compare(f[a], f[b]), cmp.Compare(a, b)) })
	for i := 1; i < len(rows); i++ {
		if f[rows[i]] == f[rows[i-1]] {
			originals[rows[i]] = originals[rows[i-1]]
		}
	}
	return originals
}

// place is a frame of a run, counted from 0 among those that were taken.
type place struct{ run, taken int }

// places yields each frame's row and place.
func places(runs []Run) func(yield func(int, place) bool) {
	return func(yield func(int, place) bool) {
		row := 0
		for r, run := range runs {
			for taken := range run.Frames {
				if !yield(row, place{r, taken}) {
					return
				}
				row++
			}
		}
	}
}

// repeats sums up the frames that are the same as an earlier one.
type repeats struct {
	count            int
	inRun            []int
	first, original  place // the first repeat, and the frame that it repeats
	earliest, latest int   // the least and the greatest place of a repeat within its run
	heldOut          int   // all held-out frames
	leaked           int   // those of them that are also trained on
}

func (f fingerprints) repeats(runs []Run) repeats {
	found := repeats{inRun: make([]int, len(runs)), earliest: math.MaxInt}
	originals := f.originals()
	isHeldOut := func(p place) bool { return p.taken >= runs[p.run].Frames-runs[p.run].HeldOut }
	trained := make([]bool, len(f)) // by original
	firstOriginal := -1
	for row, p := range places(runs) {
		if !isHeldOut(p) {
			trained[originals[row]] = true
		}
		if int(originals[row]) == row {
			continue
		}
		if found.count == 0 {
			found.first = p
			firstOriginal = int(originals[row])
		}
		found.count++
		found.inRun[p.run]++
		found.earliest = min(found.earliest, p.taken)
		found.latest = max(found.latest, p.taken)
	}
	for row, p := range places(runs) {
		if row == firstOriginal {
			found.original = p
		}
		if isHeldOut(p) {
			found.heldOut++
			if trained[originals[row]] {
				found.leaked++
			}
		}
	}
	return found
}

// spoilsScores reports whether so much of what is held out is trained on that scores against it mislead.
// Parts of a simulation share a frame at each seam, which does no harm unless there is little else.
func (r repeats) spoilsScores(runs int) bool {
	beyondSeams := r.leaked > runs && r.leaked > r.heldOut/10
	mostOfThem := r.leaked > 1 && r.leaked > r.heldOut/2
	return beyondSeams || mostOfThem
}

// judge warns of frames that appear twice, and refuses them if they spoil the held-out frames.
func (f fingerprints) judge(files []string, runs []Run, scan Scan) error {
	r := f.repeats(runs)
	if r.count == 0 {
		return nil
	}
	cause := fmt.Sprintf("frame %d is the same as frame %d of %s; repeated frames: %d of %d",
		scan.inFile(r.first.taken)+1, scan.inFile(r.original.taken)+1, files[r.original.run], r.count, len(f))
	if r.leaked > 0 {
		cause += fmt.Sprintf(", and held-out frames that are also trained on: %d of %d", r.leaked, r.heldOut)
	}
	if !r.spoilsScores(len(runs)) {
		scan.warn(files[r.first.run], "%s", cause)
		return nil
	}
	return fault(files[r.first.run], "%s; %s", cause, r.remedy(files, runs, scan.Span))
}

// remedy returns the way to lose every repeat that keeps the most frames.
func (r repeats) remedy(files []string, runs []Run, span Span) string {
	const rewrite = "write the trajectory again with each frame once, as 'gmx trjcat' does with overlapping parts"
	var copies []string
	var inCopies, afterLatest, beforeEarliest int
	for i, run := range runs {
		if run.Frames > 0 && r.inRun[i] == run.Frames {
			copies = append(copies, files[i])
			inCopies += run.Frames
		}
		afterLatest += max(0, run.Frames-r.latest-1)
		beforeEarliest += min(run.Frames, r.earliest)
	}
	switch {
	case inCopies == r.count:
		return fmt.Sprintf("leave out %s, whose frames all come earlier", strings.Join(copies, ", "))
	case max(afterLatest, beforeEarliest) < usefulFrames:
		return rewrite
	case afterLatest >= beforeEarliest:
		return fmt.Sprintf("keep %d frames with --start %d, or %s", afterLatest, span.inFile(r.latest+1), rewrite)
	}
	return fmt.Sprintf("keep %d frames with --stop %d, or %s", beforeEarliest, span.inFile(r.earliest), rewrite)
}
