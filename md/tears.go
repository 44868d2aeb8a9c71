package md

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// mostTorn is the share of frames up to which chains only brush past each other's images.
const mostTorn = 0.01

// tears counts the frames in which the first frame's placement keeps chains apart that belong together.
type tears struct {
	frames int
	first  *tear
	path   string // of the first
	frame  int    // of the first, counted from 1
	sound  int    // the frames at the start of every file that come before any tear
	// restart is the frames to pass over for one in which the chains touch closely enough to be placed together.
	// It is 0 if there is none.
	restart int
}

func (c *cursor) noteTear() {
	found := c.findTornLink()
	if found == nil {
		found = c.contacts.findTear(&c.heavy)
	}
	if found == nil {
		return
	}
	t := &c.tears
	before := c.file.frames - 1
	if t.frames == 0 {
		*t = tears{first: found, path: c.file.path, frame: c.file.frames, sound: before}
	}
	t.frames++
	t.sound = min(t.sound, before)
	if t.restart == 0 {
		_, touching := closePair(c.heavy.XYZ, c.alphas(found.a), c.alphas(found.b), found.shift, contactDistance)
		if touching {
			t.restart = before
		}
	}
}

func (s *System) alphas(p *piece) []int {
	return slices.DeleteFunc(slices.Clone(p.atoms), func(atom int) bool { return s.Heavy.Atoms[atom].Name != "CA" })
}

func (c *cursor) tooTorn() bool { return float64(c.tears.frames) > mostTorn*float64(c.frames) }

// judgeTears refuses frames in which a complex would be modelled with its chains a cell apart.
func (c *cursor) judgeTears(ctx context.Context) error {
	t := c.tears
	if t.frames == 0 {
		return nil
	}
	start := func(p *piece) Residue { return c.Heavy.Residues[c.Heavy.Atoms[p.atoms[0]].Residue] }
	relation := "touch"
	if t.first.linked {
		relation = "are joined by residues that are not chosen"
	}
	cause := fmt.Sprintf("frame %d: the chains that start at %s and %s %s, but are put a periodic cell apart, "+
		"since chains keep the first frame's placement; that tears %d of %d frames",
		t.frame, start(t.first.a), start(t.first.b), relation, t.frames, c.frames)
	if !c.tooTorn() {
		c.scan.warn(t.path, "%s", cause)
		return nil
	}
	return fault(t.path, "%s; %s", cause, strings.Join(c.tearRemedies(ctx), "; or "))
}

func (c *cursor) tearRemedies(ctx context.Context) []string {
	var remedies []string
	t := c.tears
	if t.first.linked {
		remedies = append(remedies, "choose the residues between them too")
	}
	if t.restart > 0 && c.soundFrom(ctx, t.restart) {
		remedies = append(remedies, fmt.Sprintf("begin where they touch with --start %d", t.restart))
	}
	if t.sound > c.scan.inFile(usefulFrames-1) {
		remedies = append(remedies, fmt.Sprintf("end before that with --stop %d", t.sound))
	}
	longest := slices.MaxFunc(c.mender.pieces, func(a, b piece) int { return len(a.atoms) - len(b.atoms) })
	inLongest := make([]bool, len(c.Heavy.Residues))
	for _, atom := range longest.atoms {
		inLongest[c.Heavy.Atoms[atom].Residue] = true
	}
	return append(remedies,
		c.keepOnly("one chain", func(r int) bool { return inLongest[r] }),
		"write the frames again with the chains together and no periodic cell")
}

// soundFrom reads the runs again from another start, since the first frame decides how all others are placed.
func (c *cursor) soundFrom(ctx context.Context, start int) bool {
	trial := &cursor{System: c.System, scan: c.scan}
	trial.scan.Start = start
	trial.scan.Warn = nil
	err := trial.readRuns(ctx, func(int, []float32) error { return nil })
	return err == nil && trial.frames >= usefulFrames && !trial.tooTorn()
}
