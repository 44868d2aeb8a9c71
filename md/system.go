package md

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/intake"
)

// System is a topology file and the protein found in it.
type System struct {
	Path  string
	All   *Topology // every atom of the file
	Heavy Topology  // the protein's heavy atoms, in file order
	Kept  []int     // the position of each of those in All
	// Steady are the heavy atoms that frames are superposed on.
	Steady []int

	chains, ranges []int // as in intake.System
}

// OpenSystem reads a topology and finds its protein.
func OpenSystem(path string) (*System, error) { return Selection{}.Open(path) }

// Open is OpenSystem for a part of the protein.
func (s Selection) Open(path string) (*System, error) {
	opened, err := intake.Open(path, intake.Selection(s))
	if err != nil {
		return nil, err
	}
	return &System{
		Path:   opened.Path,
		All:    (*Topology)(opened.All),
		Heavy:  Topology(*opened.Heavy),
		Kept:   opened.Kept,
		Steady: opened.Steady,
		chains: opened.Chains,
		ranges: opened.Ranges,
	}, nil
}

// intake returns a view of the system as it is now, since a caller may have changed its fields.
func (s *System) intake() *intake.System {
	return &intake.System{
		Path:   s.Path,
		All:    s.All.chemistry(),
		Heavy:  s.Heavy.chemistry(),
		Kept:   s.Kept,
		Steady: s.Steady,
		Chains: s.chains,
		Ranges: s.ranges,
	}
}

// Files returns the trajectories that are read: those of the options, or else the topology file.
func (s *System) Files(options Scan) []string {
	if len(options.Runs) == 0 {
		return []string{s.Path}
	}
	return options.Runs
}

func (s *System) request(options Scan) intake.Request {
	return intake.Request{
		Files:       s.Files(options),
		Start:       options.Start,
		Stop:        options.Stop,
		Stride:      options.Stride,
		DropPartial: options.DropPartial,
		Generated:   options.Generated,
		ByName:      options.ByName,
		Warn:        options.Warn,
	}
}

// lacksFrames reports whether there is only a topology, in a format without coordinates.
func (s *System) lacksFrames(options Scan) bool {
	return len(options.Runs) == 0 && !formats.HasFrames(s.Path)
}

// Visit calls visit with the protein's heavy atoms in every frame, made whole across the periodic
// cell, and with the position of the frame's file among Files. The coordinates may be changed, and
// are valid until visit returns. Some faults show only in the frames as a whole, so an error can
// come after the last call.
func (s *System) Visit(
	ctx context.Context, options Scan, visit func(trajectory int, x []float32) error,
) error {
	if err := options.Check(); err != nil {
		return &FileError{Path: s.Files(options)[0], Err: err}
	}
	if s.lacksFrames(options) {
		return formats.Fault(s.Path,
			"names the atoms, and has no coordinates; give a trajectory after it")
	}
	return s.intake().Visit(ctx, s.request(options), visit)
}
