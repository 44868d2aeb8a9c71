package intake

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// cursor is one pass through a system's trajectories.
type cursor struct {
	*System
	request Request
	file    openTrajectory
	stored  codec.Frame // the current frame, as its file has it
	heavy   codec.Frame // the kept atoms of that frame, made whole
	taken   int         // the frames so far, from all files

	// These are learnt from the first frame, and hold for all files.
	bonds    [][2]int
	mender   *periodic.Mender
	contacts *periodic.Contacts
	strays   periodic.Watch

	tears tears
}

// openTrajectory is the state of the file that is being read.
type openTrajectory struct {
	*formats.Reader
	part          *part // nil until its first frame is taken
	taken         int   // its frames before the current one
	warnedOfTwins bool
}

// Visitor is given a frame, and the position of its file among those of the Request.
type Visitor func(trajectory int, x []float32) error

// Visit calls visit with the kept atoms in every frame, made whole across the periodic cell. The
// coordinates may be changed, and are valid until visit returns. Some faults show only in the
// frames as a whole, so an error can come after the last call.
func (s *System) Visit(ctx context.Context, request Request, visit Visitor) error {
	c := &cursor{System: s, request: request}
	if err := c.readAll(ctx, visit); err != nil {
		return err
	}
	// A stray amino acid also seems to be a chain that is torn off, so strays are judged first.
	if err := c.judgeStrays(); err != nil {
		return err
	}
	return c.judgeTears(ctx)
}

func (c *cursor) readAll(ctx context.Context, visit Visitor) error {
	for trajectory, path := range c.request.Files {
		visitFrame := func(x []float32) error { return visit(trajectory, x) }
		if err := c.readFile(ctx, path, visitFrame); err != nil {
			return err
		}
	}
	if c.taken == 0 {
		return formats.Fault(c.request.Files[0],
			"no run has more than the %d frames that start passes over; lower it", c.request.Start)
	}
	return nil
}

func (c *cursor) readFile(ctx context.Context, path string, visit func(x []float32) error) error {
	file, err := formats.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	c.file = openTrajectory{Reader: file}
	for ctx.Err() == nil && !c.request.stopsAfter(file.Frames()) {
		if err := file.Next(&c.stored); err != nil {
			return c.endFile(err)
		}
		if !c.request.takes(file.Frames() - 1) {
			continue
		}
		if err := c.take(); err != nil {
			return formats.Fault(path, "frame %d: %w", file.Frames(), err)
		}
		if err := c.survey(); err != nil {
			return err
		}
		c.file.taken++
		if err := visit(c.heavy.XYZ); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// endFile takes the error that stopped the reading of a file. It returns nil if the frames so far
// are all that was asked for.
func (c *cursor) endFile(err error) error {
	path := c.file.Path()
	frames := c.file.Frames()
	if errors.Is(err, formats.ErrCutShort) && c.request.DropPartial {
		c.request.warn(path, "frame %d is cut short, and left out", frames+1)
		return nil
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	claimed, counted := c.file.ClaimedFrames()
	switch {
	case counted && claimed != frames:
		c.request.warn(path, "its header counts %d frames, and it holds %d whole ones, "+
			"which were all read", claimed, frames)
	case frames <= c.request.Start:
		c.request.warn(path, "it has only %d frames, and start passes over all of them", frames)
	}
	return nil
}

// take sets c.heavy from the stored frame, and checks it.
func (c *cursor) take() error {
	c.taken++
	if c.taken > MaxFrames {
		return fmt.Errorf("the runs hold more than the limit of %d frames; "+
			"thin them out with --stride", MaxFrames)
	}
	if err := c.copyKeptAtoms(); err != nil {
		return err
	}
	if err := CheckFinite(c.Heavy, c.heavy.XYZ); err != nil {
		return err
	}
	c.makeWhole()
	// Where only the number of atoms says what a file holds, the bonds of its first frame must bear
	// that out.
	guessed := c.file.taken == 0 && !c.file.part.isEverything()
	if c.request.Generated && !guessed {
		return nil
	}
	return c.checkBonds()
}

func (c *cursor) copyKeptAtoms() error {
	positions, err := c.positions()
	if err != nil {
		return err
	}
	codec.Resize(&c.heavy, len(positions))
	c.heavy.Cell = c.stored.Cell
	from, to := c.stored.XYZ, c.heavy.XYZ
	for i, position := range positions {
		to[3*i] = from[3*position]
		to[3*i+1] = from[3*position+1]
		to[3*i+2] = from[3*position+2]
	}
	return nil
}

// positions returns where the stored frame has each of the kept atoms.
func (c *cursor) positions() ([]int, error) {
	atoms := len(c.stored.XYZ) / 3
	if c.file.part == nil {
		c.file.part = c.partOfSize(atoms)
	}
	if c.file.part == nil || c.file.part.size != atoms {
		return nil, c.explainCount(atoms)
	}
	names := c.file.Names()
	if names == nil {
		return c.file.part.kept, nil
	}
	return c.positionsByName((*chemistry.Topology)(names))
}

func (c *cursor) makeWhole() {
	if c.mender != nil {
		c.mender.Mend(c.heavy.XYZ, c.heavy.Cell)
		return
	}
	c.bonds = c.findBonds()
	molecules := periodic.Molecules{
		Bonded:      chemistry.PartnersOf(len(c.Heavy.Atoms), c.bonds),
		LongestBond: chemistry.LongestBond,
		IsLandmark:  func(atom int) bool { return c.Heavy.Atoms[atom].Name == "CA" },
	}
	c.mender = periodic.NewMender(molecules, c.heavy.XYZ, c.heavy.Cell)
}

// survey searches a sound frame for signs that the kept atoms are not one protein or complex.
func (c *cursor) survey() error {
	if c.request.Generated {
		return nil
	}
	stored := periodic.Stored{Cell: c.stored.Cell, At: c.storedAt}
	if c.taken == 1 {
		if err := c.checkCuts(); err != nil {
			return &formats.FileError{Path: c.Path, Err: err}
		}
		c.strays = c.watchLoneResidues()
		c.contacts = periodic.NewContacts(c.mender.Pieces(), c.findLinks(stored))
	}
	c.strays.Observe(c.heavy.XYZ, stored)
	if tear := c.contacts.FindTear(c.heavy.XYZ, stored); tear != nil {
		c.noteTear(tear)
	}
	return nil
}

// storedAt returns where the stored frame has an atom of the whole topology. The file must have it.
func (c *cursor) storedAt(atom int) geom.Vec {
	return geom.At(c.stored.XYZ, c.file.part.position(atom))
}
