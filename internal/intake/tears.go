package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// mostTorn is the fraction of frames up to which chains only brush past each other's images.
const mostTorn = 0.01

// tears sums up the frames in which chains that belong together are put a cell apart, because they
// keep the first frame's placement.
type tears struct {
	frames int

	first      *periodic.Tear
	firstPath  string
	firstFrame int // counted from 1

	// sound is how many frames at the start of every file come before any tear.
	sound int
	// restart is how many frames to pass over to reach one in which the chains touch closely enough
	// to be placed together. It is 0 if there is none.
	restart int
}

// findLinks returns the stretches of backbone that are not chosen, lie between two that are, and
// are unbroken in the first frame.
func (c *cursor) findLinks(first periodic.Stored) []periodic.Link {
	var links []periodic.Link
	for r := range c.Heavy.Residues {
		if c.EndsChain(r) {
			continue
		}
		link := periodic.Link{From: c.Heavy.Find(r, "CA"), To: c.Heavy.Find(r+1, "CA")}
		if link.From < 0 || link.To < 0 {
			continue
		}
		link.Path = c.alphaCarbons(c.residueInAll(link.From), c.residueInAll(link.To))
		if nothingBetween := len(link.Path) <= 2; nothingBetween {
			continue
		}
		if _, unbroken := link.Walk(first); unbroken {
			links = append(links, link)
		}
	}
	return links
}

// alphaCarbons returns the CA atoms of those residues from first to last that have a backbone.
// All are positions in the whole topology.
func (s *System) alphaCarbons(first, last int) []int {
	var atoms []int
	for r := first; r <= last; r++ {
		if s.All.HasBackbone(r) {
			atoms = append(atoms, s.All.Find(r, "CA"))
		}
	}
	return atoms
}

// noteTear counts the current frame as torn.
func (c *cursor) noteTear(tear *periodic.Tear) {
	framesBefore := c.file.Frames() - 1
	if c.tears.frames == 0 {
		c.tears = tears{
			first:      tear,
			firstPath:  c.file.Path(),
			firstFrame: c.file.Frames(),
			sound:      framesBefore,
		}
	}
	c.tears.frames++
	c.tears.sound = min(c.tears.sound, framesBefore)
	if c.tears.restart == 0 && tear.Mendable(c.heavy.XYZ) {
		c.tears.restart = framesBefore
	}
}

func (c *cursor) tooTorn() bool { return float64(c.tears.frames) > mostTorn*float64(c.taken) }

// judgeTears refuses frames in which a complex would be modelled with its chains a cell apart.
func (c *cursor) judgeTears(ctx context.Context) error {
	if c.tears.frames == 0 {
		return nil
	}
	if !c.tooTorn() {
		c.request.warn(c.tears.firstPath, "%s", c.describeTears())
		return nil
	}
	remedies := strings.Join(c.tearRemedies(ctx), "; or ")
	return formats.Fault(c.tears.firstPath, "%s; %s", c.describeTears(), remedies)
}

func (c *cursor) describeTears() string {
	startOf := func(piece *periodic.Piece) codec.Residue {
		firstAtom := c.Heavy.Atoms[piece.Atoms[0]]
		return c.Heavy.Residues[firstAtom.Residue]
	}
	first := c.tears.first
	relation := "touch"
	if first.Linked {
		relation = "are joined by residues that are not chosen"
	}
	return fmt.Sprintf("frame %d: the chains that start at %s and %s %s, but are put a periodic "+
		"cell apart, since chains keep the first frame's placement; that tears %d of %d frames",
		c.tears.firstFrame, startOf(first.A), startOf(first.B), relation, c.tears.frames, c.taken)
}

func (c *cursor) tearRemedies(ctx context.Context) []string {
	var remedies []string
	if c.tears.first.Linked {
		remedies = append(remedies, "choose the residues between them too")
	}
	if start := c.tears.restart; start > 0 && c.soundFrom(ctx, start) {
		remedies = append(remedies, fmt.Sprintf("begin where they touch with --start %d", start))
	}
	if stop := c.tears.sound; stop > c.request.inFile(usefulFrames-1) {
		remedies = append(remedies, fmt.Sprintf("end before that with --stop %d", stop))
	}
	return append(remedies,
		c.keepLongestPiece(),
		"write the frames again with the chains together and no periodic cell")
}

// soundFrom reports whether another start gives enough frames, and few tears. It has to read the
// files again, since the first frame decides how all others are placed.
func (c *cursor) soundFrom(ctx context.Context, start int) bool {
	again := &cursor{System: c.System, request: c.request}
	again.request.Start = start
	again.request.Warn = nil
	ignore := func(int, []float32) error { return nil }
	if err := again.readAll(ctx, ignore); err != nil {
		return false
	}
	return again.taken >= usefulFrames && !again.tooTorn()
}

// keepLongestPiece words the remedy of modelling one chain alone.
func (c *cursor) keepLongestPiece() string {
	bySize := func(a, b periodic.Piece) int { return len(a.Atoms) - len(b.Atoms) }
	longest := slices.MaxFunc(c.mender.Pieces(), bySize)
	inLongest := make([]bool, len(c.Heavy.Residues))
	for _, atom := range longest.Atoms {
		inLongest[c.Heavy.Atoms[atom].Residue] = true
	}
	return c.keepOnly("one chain", func(r int) bool { return inLongest[r] })
}
