package md

import "fmt"

// Selection says which of the protein's residues to keep, and which atoms to superpose frames on.
// Empty lists mean all. An item may itself be a list with commas, as in "1-5,8-12".
type Selection struct {
	Chains            []string `json:"chains" doc:"chains to keep, by identifier, segment, or their number as inspect shows it"`
	Residues          []string `json:"residues" doc:"residues to keep, such as 10-120 or B:5-80"`
	SuperposeAtoms    []string `json:"superpose_atoms" doc:"names of the atoms to superpose on, such as CA"`
	SuperposeResidues []string `json:"superpose_residues" doc:"residues to superpose on"`
}

// Span says which frames of each trajectory to read.
type Span struct {
	Start       int  `json:"start" min:"0" doc:"frames to pass over at the start of each run"`
	Stop        int  `json:"stop" min:"0" doc:"frames of each run after which to stop; 0 reads to the end"`
	Stride      int  `json:"stride" min:"1" doc:"keep one frame in so many"`
	DropPartial bool `json:"drop_partial" doc:"leave out a last frame that is cut short, as a running simulation leaves it"`
}

// Check refuses a span that can hold no frame.
func (s Span) Check() error {
	negative := min(s.Start, s.Stop, s.Stride) < 0
	stopsBeforeStart := s.Stop > 0 && s.Stop <= s.Start
	if negative || stopsBeforeStart {
		return fmt.Errorf("start %d, stop %d and stride %d choose no frame; "+
			"none may be negative, and stop must be 0 or above start", s.Start, s.Stop, s.Stride)
	}
	return nil
}

// Scan says which frames to read and how far to trust them.
type Scan struct {
	// Runs are the trajectory files. With none, the frames are those of the topology file.
	Runs []string
	Span
	// Warn, if set, is told of faults that do no harm.
	Warn func(message string)
	// Generated frames may have any bond lengths. In others, an impossible bond means that the file
	// is misread, and is refused.
	Generated bool
	// ByName takes the atoms of a residue by their names from a file that lists them in another
	// order than the topology. Without it, such a file is refused.
	ByName bool
}
