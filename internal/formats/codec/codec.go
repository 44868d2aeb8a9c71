// Package codec holds what the readers and writers of all file formats have in common: the atoms
// and frames that they exchange, their interfaces, and their errors.
package codec

import (
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ldfpg/ldfpg/internal/periodic"
)

// Nanometre is the unit of GROMACS's files, in ångström.
const Nanometre = 10

// Frame is one set of coordinates.
type Frame struct {
	XYZ  []float32 // flat x, y, z triples in ångström
	Cell periodic.Cell
}

// Resize gives a frame room for so many atoms, in its own memory if that is large enough.
func Resize(f *Frame, atoms int) {
	f.XYZ = slices.Grow(f.XYZ[:0], 3*atoms)[:3*atoms]
}

// Decoder reads a file's frames in order. If it holds anything besides its input, it is also an
// io.Closer.
type Decoder interface {
	// Next reads a frame into f, reusing its memory. It returns io.EOF after the last frame, and
	// io.ErrUnexpectedEOF if the file ends within one.
	Next(f *Frame) error
}

// Namer is a Decoder of a format that names the atoms in every frame.
type Namer interface {
	// Names returns the atoms of the frame that was read last. They are valid until the next read.
	Names() *Topology
}

// Counter is a Decoder of a format whose header counts the frames.
type Counter interface {
	// ClaimedFrames returns that count. A simulation that is under way may not have updated it.
	ClaimedFrames() int
}

// Ensemble describes the structures that an Encoder is about to write.
type Ensemble struct {
	Topology   *Topology
	Structures int
	// EndsChain reports whether no bond leads from a residue to the next.
	EndsChain func(residue int) bool
}

// Encoder writes the structures of an Ensemble to a bufio.Writer. It need not check each write,
// because that writer remembers its first error, and returns it when the caller flushes it.
type Encoder interface {
	// Write appends one structure, which has three coordinates for each atom.
	Write(x []float32) error
	// Finish writes what follows the last structure.
	Finish() error
}

// WithoutBOM drops the byte order mark at the start of a text, and converts from UTF-16 if the mark
// says so.
func WithoutBOM(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}
