package md

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// farthest bounds coordinates, so that their squares can be summed in float32.
const farthest = 1e15

// System is a topology file and the protein found in it.
type System struct {
	Path  string
	All   *Topology // every atom of the file
	Heavy Topology  // the protein's heavy atoms, in file order
	Kept  []int     // the position of each of those in All
	// Steady are the heavy atoms that frames are superposed on.
	Steady []int
	chains []int // the number of each residue's chain in the whole protein
}

// OpenSystem reads a topology and finds its protein.
func OpenSystem(path string) (*System, error) { return Selection{}.Open(path) }

// Open is OpenSystem for a part of the protein.
func (c Selection) Open(path string) (*System, error) {
	all, err := ReadTopology(path)
	if err != nil {
		return nil, err
	}
	s, backbone := &System{Path: path, All: all}, false
	for r, residue := range all.Residues {
		if !all.isProtein(r) {
			continue
		}
		backbone = backbone || all.hasBackbone(r)
		for i := residue.First; i < residue.End; i++ {
			if element := heavyElement(all.Atoms[i]); element != "" {
				s.Heavy.add(Atom{Name: all.Atoms[i].Name, Element: element}, residue)
				s.Kept = append(s.Kept, i)
			}
		}
	}
	if !backbone {
		return nil, fault(path, "holds no protein: none of its %d residues has the backbone atoms N, CA and C; give an all-atom topology of the protein", len(all.Residues))
	}
	s.chains = s.Heavy.chainNumbers()
	if err := s.choose(c); err != nil {
		return nil, &FileError{path, err}
	}
	if len(s.Kept) > MaxProteinAtoms {
		return nil, fault(path, "its protein has %d heavy atoms, and the limit is %d; keep fewer with --chains", len(s.Kept), MaxProteinAtoms)
	}
	return s, nil
}

// Scan says which frames to read and how far to trust them.
type Scan struct {
	// Runs are the trajectory files. With none, the frames are those of the topology file.
	Runs []string
	Span
	// Warn, if set, hears of faults that do no harm.
	Warn func(message string)
	// Generated frames may have any bond lengths. In others an impossible bond means a misread, and is refused.
	Generated bool
}

// Files returns the files that a scan reads.
func (s *System) Files(scan Scan) []string {
	if len(scan.Runs) == 0 {
		return []string{s.Path}
	}
	return scan.Runs
}

// Visit calls visit with the protein's heavy atoms in every frame, made whole across the periodic cell.
// The coordinates may be changed, and are valid until visit returns.
func (s *System) Visit(ctx context.Context, scan Scan, visit func(run int, x []float32) error) error {
	if err := scan.Check(); err != nil {
		return &FileError{s.Files(scan)[0], err}
	}
	c := &cursor{System: s, scan: scan}
	for run, path := range s.Files(scan) {
		if err := c.read(ctx, path, func(x []float32) error { return visit(run, x) }); err != nil {
			return err
		}
	}
	if c.frames == 0 {
		return fault(s.Files(scan)[0], "no run has more than the %d frames that start passes over; lower it", scan.Start)
	}
	return nil
}

// cursor carries what the first frame showed through all runs.
type cursor struct {
	*System
	scan          Scan
	stored, heavy Frame
	bonds         [][2]int
	mender        *mender
	frames        int
}

func (c *cursor) read(ctx context.Context, path string, visit func(x []float32) error) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	for ctx.Err() == nil && (c.scan.Stop == 0 || r.frames < c.scan.Stop) {
		if err := r.Next(&c.stored); err != nil {
			return c.ended(r, err)
		}
		if !c.scan.has(r.frames - 1) {
			continue
		}
		if err := c.extract(); err != nil {
			return fault(path, "frame %d: %w", r.frames, err)
		}
		if err := visit(c.heavy.XYZ); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// ended returns the error that stopped a run, unless its frames so far are all that was asked for.
func (c *cursor) ended(r *Reader, err error) error {
	warn := func(format string, args ...any) {
		if c.scan.Warn != nil {
			c.scan.Warn(r.path + ": " + fmt.Sprintf(format, args...))
		}
	}
	switch claimed, stale := r.staleCount(); {
	case errors.Is(err, errCutShort) && c.scan.DropPartial:
		warn("frame %d is cut short, and left out", r.frames+1)
	case !errors.Is(err, io.EOF):
		return err
	case stale:
		warn("its header counts %d frames, and it holds %d whole ones, which were all read", claimed, r.frames)
	case r.frames <= c.scan.Start:
		warn("it has only %d frames, and start passes over all of them", r.frames)
	}
	return nil
}

func (c *cursor) extract() error {
	if c.frames++; c.frames > MaxFrames {
		return fmt.Errorf("the runs hold more than the limit of %d frames; thin them out with --stride", MaxFrames)
	}
	if atoms := len(c.stored.XYZ) / 3; atoms != len(c.All.Atoms) {
		return fmt.Errorf("it has %d atoms, but the topology %s has %d; give the topology that matches the trajectory", atoms, c.Path, len(c.All.Atoms))
	}
	c.heavy.resize(len(c.Kept))
	x := c.heavy.XYZ
	c.heavy.Cell = c.stored.Cell
	for i, from := range c.Kept {
		x[3*i], x[3*i+1], x[3*i+2] = c.stored.XYZ[3*from], c.stored.XYZ[3*from+1], c.stored.XYZ[3*from+2]
	}
	if err := checkFinite(&c.Heavy, x); err != nil {
		return err
	}
	if c.mender == nil {
		c.bonds = c.Heavy.chainBonds(&c.heavy)
		c.mender = newMender(&c.Heavy, c.bonds, &c.heavy)
	} else {
		c.mender.mend(&c.heavy)
	}
	if c.scan.Generated {
		return nil
	}
	for _, b := range c.bonds {
		if length := geom.Distance(x, b[0], b[1]); length < shortestBond || length > longestBond {
			return fmt.Errorf("the bond between %s and %s is %.2f Å long, which is impossible; check that %s lists the atoms "+
				"in the trajectory's order, and that the protein is whole if the file has no periodic cell",
				c.Heavy.Describe(b[0]), c.Heavy.Describe(b[1]), length, c.Path)
		}
	}
	return nil
}

func checkFinite(t *Topology, x []float32) error {
	for i, v := range x {
		if !(math.Abs(float64(v)) < farthest) {
			return fmt.Errorf("%s has the coordinate %v; the file is damaged or the simulation blew up, so end before this frame with --stop", t.Describe(i/3), v)
		}
	}
	return nil
}
