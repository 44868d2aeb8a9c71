package intake

import (
	"fmt"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/intake/repeats"
)

// JudgeRepeats warns of frames that appear twice among those that a request gave, and refuses them
// if they spoil the held-out frames. The trajectories count the frames from each of its files.
func (r Request) JudgeRepeats(frames repeats.Fingerprints, trajectories []repeats.Trajectory) error {
	found := frames.Find(trajectories)
	if found.Count == 0 {
		return nil
	}
	path := r.Files[found.First.Trajectory]
	cause := r.describeRepeats(found, len(frames))
	if found.SpoilScores() {
		return formats.Fault(path, "%s; %s", cause, r.repeatsRemedy(found, trajectories))
	}
	r.warn(path, "%s", cause)
	return nil
}

func (r Request) describeRepeats(found repeats.Repeats, frames int) string {
	number := func(place repeats.Place) int { return r.inFile(place.Frame) + 1 }
	text := fmt.Sprintf("frame %d is the same as frame %d of %s; repeated frames: %d of %d",
		number(found.First), number(found.Original), r.Files[found.Original.Trajectory],
		found.Count, frames)
	if found.Leaked > 0 {
		text += fmt.Sprintf(", and held-out frames that are also trained on: %d of %d",
			found.Leaked, found.HeldOut)
	}
	return text
}

// repeatsRemedy words the way to lose every repeat that keeps the most frames.
func (r Request) repeatsRemedy(found repeats.Repeats, trajectories []repeats.Trajectory) string {
	const rewrite = "write the trajectory again with each frame once, " +
		"as 'gmx trjcat' does with overlapping parts"
	var copies []string // the files that have nothing but repeats
	var inCopies, keptByStart, keptByStop int
	for i, trajectory := range trajectories {
		if trajectory.Frames > 0 && found.InTrajectory[i] == trajectory.Frames {
			copies = append(copies, r.Files[i])
			inCopies += trajectory.Frames
		}
		keptByStart += max(0, trajectory.Frames-found.Latest-1)
		keptByStop += min(trajectory.Frames, found.Earliest)
	}
	switch {
	case inCopies == found.Count:
		return fmt.Sprintf("leave out %s, whose frames all come earlier", strings.Join(copies, ", "))
	case max(keptByStart, keptByStop) < usefulFrames:
		return rewrite
	case keptByStart >= keptByStop:
		start := r.inFile(found.Latest + 1)
		return fmt.Sprintf("keep %d frames with --start %d, or %s", keptByStart, start, rewrite)
	default:
		stop := r.inFile(found.Earliest)
		return fmt.Sprintf("keep %d frames with --stop %d, or %s", keptByStop, stop, rewrite)
	}
}
