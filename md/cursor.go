package md

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// cursor carries what the first frame showed through all runs.
type cursor struct {
	*System
	scan          Scan
	stored, heavy Frame
	frames        int // taken so far, from all runs
	file          openRun

	bonds    [][2]int
	mender   *mender
	contacts *contacts
	strays   *strays
	tears    tears
}

// openRun is the state of the file that is being read.
type openRun struct {
	*Reader
	part   *part // nil before the first frame is taken
	taken  int
	warned bool // of atoms that have changed places with their twins
}

func (c *cursor) readRuns(ctx context.Context, visit func(run int, x []float32) error) error {
	files := c.Files(c.scan)
	for run, path := range files {
		if err := c.read(ctx, path, func(x []float32) error { return visit(run, x) }); err != nil {
			return err
		}
	}
	if c.frames == 0 {
		return fault(files[0], "no run has more than the %d frames that start passes over; lower it", c.scan.Start)
	}
	return nil
}

func (c *cursor) read(ctx context.Context, path string, visit func(x []float32) error) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	c.file = openRun{Reader: r}
	for ctx.Err() == nil && (c.scan.Stop == 0 || r.frames < c.scan.Stop) {
		if err := r.Next(&c.stored); err != nil {
			return c.ended(r, err)
		}
		if !c.scan.has(r.frames - 1) {
			continue
		}
		if err := c.take(); err != nil {
			return fault(path, "frame %d: %w", r.frames, err)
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

// ended returns the error that stopped a run, unless its frames so far are all that was asked for.
func (c *cursor) ended(r *Reader, err error) error {
	switch claimed, stale := r.staleCount(); {
	case errors.Is(err, errCutShort) && c.scan.DropPartial:
		c.scan.warn(r.path, "frame %d is cut short, and left out", r.frames+1)
	case !errors.Is(err, io.EOF):
		return err
	case stale:
		c.scan.warn(r.path, "its header counts %d frames, and it holds %d whole ones, which were all read",
			claimed, r.frames)
	case r.frames <= c.scan.Start:
		c.scan.warn(r.path, "it has only %d frames, and start passes over all of them", r.frames)
	}
	return nil
}

// take makes the protein's heavy atoms, whole, of the stored frame.
func (c *cursor) take() error {
	c.frames++
	if c.frames > MaxFrames {
		return fmt.Errorf("the runs hold more than the limit of %d frames; thin them out with --stride", MaxFrames)
	}
	positions, err := c.positions()
	if err != nil {
		return err
	}
	c.heavy.resize(len(positions))
	c.heavy.Cell = c.stored.Cell
	x := c.heavy.XYZ
	for i, from := range positions {
		x[3*i], x[3*i+1], x[3*i+2] = c.stored.XYZ[3*from], c.stored.XYZ[3*from+1], c.stored.XYZ[3*from+2]
	}
	if err := checkFinite(&c.Heavy, x); err != nil {
		return err
	}
	if c.mender == nil {
		c.bonds = c.findBonds()
		c.mender = newMender(&c.Heavy, c.bonds, &c.heavy)
	} else {
		c.mender.mend(&c.heavy)
	}
	// Where only the number of atoms says what a file holds, the bonds of its first frame must bear that out.
	guessed := c.file.taken == 0 && c.file.part.atoms != nil
	if c.scan.Generated && !guessed {
		return nil
	}
	return c.checkBonds()
}

// positions returns where the stored frame has each of the kept atoms.
func (c *cursor) positions() ([]int, error) {
	atoms := len(c.stored.XYZ) / 3
	if c.file.part == nil {
		c.file.part = c.partOfSize(atoms)
	}
	if c.file.part == nil || c.file.part.size != atoms {
		return nil, c.countError(atoms)
	}
	names := c.file.names()
	if names == nil {
		return c.file.part.kept, nil
	}
	return c.positionsByName(names)
}

func (c *cursor) countError(atoms int) error {
	if c.file.taken > 0 {
		return fmt.Errorf("it has %d atoms, and the frames before it have %d, which fit the topology %s; "+
			"the file is damaged or joins two systems, so %s", atoms, c.file.part.size, c.Path, c.stopHere())
	}
	return fmt.Errorf("it has %d atoms, but the topology %s has %d, of which %d are the protein's; "+
		"give the topology that matches the trajectory", atoms, c.Path, len(c.All.Atoms), len(c.atomsOf(proteinOnly)))
}

// stopHere is the remedy for a fault in a frame that follows sound ones.
func (c *cursor) stopHere() string {
	return fmt.Sprintf("end each run before it with --stop %d, or write the file again without it", c.file.frames-1)
}

func (c *cursor) checkBonds() error {
	for _, b := range c.bonds {
		length := geom.Distance(c.heavy.XYZ, b[0], b[1])
		if length < shortestBond || length > longestBond {
			return fmt.Errorf("the bond between %s and %s is %.2f Å long, which is impossible; %s",
				c.Heavy.Describe(b[0]), c.Heavy.Describe(b[1]), length, c.explainBond(length))
		}
	}
	return nil
}

// explainBond gives the cause and the remedy of a bond of impossible length.
func (c *cursor) explainBond(length float64) string {
	const acrossCell = 10 // Å; an atom that was wrapped lies further than this from its partner
	switch {
	case c.file.taken == 0 && length == 0:
		return fmt.Sprintf("two atoms in one place mean that the frame is damaged, so pass over it with --start %d",
			c.file.frames)
	case c.file.taken == 0:
		return fmt.Sprintf("check that %s lists the atoms in the trajectory's order, "+
			"and that the protein is whole if the file has no periodic cell", c.Path)
	case length > acrossCell && !c.heavy.Cell.Periodic():
		return "the frames before it are sound, so the protein is split across a periodic cell that the file " +
			"does not give, or the frame is damaged; write the file again with its cell, or " + c.stopHere()
	}
	return "the frames before it are sound, so this one is damaged or the simulation blew up; " + c.stopHere()
}

// survey looks in a sound frame for signs that the kept atoms are not one protein or complex.
func (c *cursor) survey() error {
	if c.scan.Generated {
		return nil
	}
	if c.frames == 1 {
		if err := c.checkCuts(); err != nil {
			return &FileError{c.Path, err}
		}
		c.strays = c.findStrays()
		c.contacts = newContacts(c.mender.pieces, c.findLinks(), len(c.Kept))
	}
	c.strays.watch(&c.heavy, &c.stored, c.file.part)
	c.noteTear()
	return nil
}
