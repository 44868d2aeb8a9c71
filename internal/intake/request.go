package intake

import "fmt"

// usefulFrames is the fewest frames that a remedy may leave. A fit needs that many.
const usefulFrames = 20

// Request says which frames to read and how far to trust them.
type Request struct {
	Files []string // at least one

	// These choose the frames of each file, as a slice does. A Stop of 0 reads to the end.
	Start, Stop, Stride int
	// DropPartial leaves out a last frame that is cut short. Without it, that is refused.
	DropPartial bool
	// Generated frames may have any bond lengths, and are not checked for cuts, strays or tears.
	Generated bool
	// ByName lets a file that names its atoms have those of a residue in any order.
	ByName bool
	// Warn, if set, is told of faults that do no harm.
	Warn func(message string)
}

// stopsAfter reports whether the request needs no more of a file than so many frames.
func (r Request) stopsAfter(frames int) bool { return r.Stop > 0 && frames >= r.Stop }

// takes reports whether the request takes a frame that comes before its end. Frames count from 0.
func (r Request) takes(frame int) bool {
	return frame >= r.Start && (frame-r.Start)%r.stride() == 0
}

// inFile returns the position in its file of the frame that the request takes after so many others.
func (r Request) inFile(taken int) int { return r.Start + taken*r.stride() }

// stride lets the zero value take every frame.
func (r Request) stride() int { return max(1, r.Stride) }

func (r Request) warn(path, format string, args ...any) {
	if r.Warn != nil {
		r.Warn(path + ": " + fmt.Sprintf(format, args...))
	}
}
