package md

import (
	"github.com/ldfpg/ldfpg/internal/intake"
	"github.com/ldfpg/ldfpg/internal/intake/repeats"
)

// tally counts the frames that are read, and remembers enough of each to find those that appear
// twice.
type tally struct {
	request      intake.Request
	trajectories []Run // by file
	fingerprints repeats.Fingerprints
}

func (s *System) newTally(options Scan) *tally {
	request := s.request(options)
	return &tally{request: request, trajectories: make([]Run, len(request.Files))}
}

func (t *tally) add(trajectory int, x []float32) {
	t.trajectories[trajectory].Frames++
	t.fingerprints.Add(x)
}

// judgeRepeats needs to know the held-out frames, so it comes after holdOut.
func (t *tally) judgeRepeats() error {
	counts := make([]repeats.Trajectory, len(t.trajectories))
	for i, trajectory := range t.trajectories {
		counts[i] = repeats.Trajectory(trajectory)
	}
	return t.request.JudgeRepeats(t.fingerprints, counts)
}
