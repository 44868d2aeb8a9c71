package md

import (
	"context"
	"fmt"
	"math"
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
	ranges []int // for each residue, which of the chosen ranges of residues it is in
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
	// ByName takes the atoms of a residue by their names from a file that lists them in another order than the
	// topology. Without it, such a file is refused.
	ByName bool
}

func (s Scan) warn(path, format string, args ...any) {
	if s.Warn != nil {
		s.Warn(path + ": " + fmt.Sprintf(format, args...))
	}
}

// Files returns the files that a scan reads.
func (s *System) Files(scan Scan) []string {
	if len(scan.Runs) == 0 {
		return []string{s.Path}
	}
	return scan.Runs
}

// Visit calls visit with the protein's heavy atoms in every frame, made whole across the periodic cell.
// The coordinates may be changed, and are valid until visit returns. Some faults show only in the frames
// as a whole, so an error can come after the last call.
func (s *System) Visit(ctx context.Context, scan Scan, visit func(run int, x []float32) error) error {
	if err := scan.Check(); err != nil {
		return &FileError{s.Files(scan)[0], err}
	}
	if s.lacksFrames(scan) {
		return fault(s.Path, "names the atoms, and has no coordinates; give a trajectory after it")
	}
	c := &cursor{System: s, scan: scan}
	if err := c.readRuns(ctx, visit); err != nil {
		return err
	}
	// A stray amino acid also looks like a chain that is torn off, so it is named first.
	if err := c.judgeStrays(); err != nil {
		return err
	}
	return c.judgeTears(ctx)
}

// lacksFrames reports whether a scan has only a topology, in a format without coordinates.
func (s *System) lacksFrames(scan Scan) bool {
	return len(scan.Runs) == 0 && !formats[extension(s.Path)].hasFrames()
}

func checkFinite(t *Topology, x []float32) error {
	for i, v := range x {
		if !(math.Abs(float64(v)) < farthest) {
			return fmt.Errorf("%s has the coordinate %v; the file is damaged or the simulation blew up, so end before this frame with --stop", t.Describe(i/3), v)
		}
	}
	return nil
}
