package md

import (
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/zarr"
)

// FormatVersion is the version of the arrays that this release writes, and the newest that it reads.
const FormatVersion = 1

// Run counts the frames from one trajectory file. Its last HeldOut frames are kept from training.
type Run struct {
	Frames  int `json:"frames"`
	HeldOut int `json:"held_out"`
}

// Layout is the attributes of an array that has a row for each frame.
type Layout struct {
	Format int    `json:"ldfpg_format"`
	Unit   string `json:"unit,omitempty"`
	Runs   []Run  `json:"runs,omitempty"`
}

// Series is a stored array with a row for each frame, split for training.
type Series struct {
	*zarr.Array
	Layout
	Train, HeldOut []int // row numbers
}

// OpenSeries opens an array whose attributes are a Layout.
func OpenSeries(dir string) (*Series, error) {
	array, err := zarr.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &Series{Array: array}
	if err := array.Attributes(&s.Layout); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := version.CheckFormat(dir, s.Format, FormatVersion); err != nil {
		return nil, err
	}
	s.Train, s.HeldOut = splitRows(s.Runs)
	return s, nil
}

// GatherPart is Gather for size numbers of each row, from offset on.
func (s *Series) GatherPart(rows []int, offset, size int) ([]float32, error) {
	whole, err := s.Gather(rows)
	if err != nil {
		return nil, err
	}
	if size == s.RowSize() {
		return whole, nil
	}
	var parts []float32
	for row := range slices.Chunk(whole, s.RowSize()) {
		parts = append(parts, row[offset:offset+size]...)
	}
	return parts, nil
}

// holdOut sets aside the last tenth of each trajectory. If all are too short for that, it takes the
// last tenth of all frames.
func holdOut(trajectories []Run) {
	var frames, heldOut int
	for i := range trajectories {
		trajectories[i].HeldOut = trajectories[i].Frames / 10
		frames += trajectories[i].Frames
		heldOut += trajectories[i].HeldOut
	}
	if heldOut > 0 {
		return
	}
	wanted := frames / 10
	for i := len(trajectories) - 1; wanted > 0; i-- {
		trajectories[i].HeldOut = min(wanted, trajectories[i].Frames)
		wanted -= trajectories[i].HeldOut
	}
}

// splitRows numbers the frames of all trajectories, and divides them as holdOut has decided.
func splitRows(trajectories []Run) (train, heldOut []int) {
	row := 0
	for _, trajectory := range trajectories {
		for frame := range trajectory.Frames {
			if frame < trajectory.Frames-trajectory.HeldOut {
				train = append(train, row)
			} else {
				heldOut = append(heldOut, row)
			}
			row++
		}
	}
	return train, heldOut
}
