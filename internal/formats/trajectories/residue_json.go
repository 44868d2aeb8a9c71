package trajectories

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

const (
	// spilledAtomBytes is the size in the temporary file of one atom in one frame.
	spilledAtomBytes = 3 * 4
	// jsonBlockAtoms is how many atoms a block holds, over all its frames.
	jsonBlockAtoms = 1 << 20
)

// jsonResidue is a residue whose frames lie one after another in the temporary file.
type jsonResidue struct {
	number int
	atoms  int
	frames int
	offset int64
}

// frameOffset returns where one of the residue's frames starts in the temporary file.
func (r jsonResidue) frameOffset(frame int) int64 {
	return r.offset + spilledAtomBytes*int64(r.atoms)*int64(frame)
}

// residueJSONDecoder reads the my_protein.json of the LD-FPG authors' scripts. That is an object
// with an entry for each residue number, which holds that residue in all frames. Such files can be
// gigabytes long, so the numbers go to a temporary file as they are parsed, and frames are put
// together from there, a block at a time.
type residueJSONDecoder struct {
	spill    *os.File
	residues []jsonResidue // by rising number
	atoms    int
	frames   int

	next        int // the frame to read
	block       []float32
	blockFrames int
}

// NewResidueJSONDecoder parses a whole my_protein.json. The decoder must be closed.
func NewResidueJSONDecoder(in *bufio.Reader) (codec.Decoder, error) {
	spill, err := os.CreateTemp("", "ldfpg-")
	if err != nil {
		return nil, err
	}
	// A file without a name gives its space back however the process ends.
	if err := os.Remove(spill.Name()); err != nil {
		return nil, errors.Join(err, spill.Close())
	}
	p := newResidueParser(in, spill)
	if err := p.parse(); err != nil {
		return nil, errors.Join(p.explain(err), spill.Close())
	}
	slices.SortStableFunc(p.residues, func(a, b jsonResidue) int { return a.number - b.number })
	return &residueJSONDecoder{
		spill:       spill,
		residues:    p.residues,
		atoms:       p.atoms,
		frames:      p.frames,
		blockFrames: max(1, jsonBlockAtoms/max(1, p.atoms)),
	}, nil
}

func (d *residueJSONDecoder) Close() error { return d.spill.Close() }

func (d *residueJSONDecoder) Next(f *codec.Frame) error {
	if d.next == d.frames {
		return io.EOF
	}
	inBlock := d.next % d.blockFrames
	if inBlock == 0 {
		if err := d.readBlock(); err != nil {
			return err
		}
	}
	codec.Resize(f, d.atoms)
	copy(f.XYZ, d.block[3*d.atoms*inBlock:])
	f.Cell = periodic.Cell{}
	d.next++
	return nil
}

// readBlock puts the next frames together, with one read for each residue.
func (d *residueJSONDecoder) readBlock() error {
	frames := min(d.blockFrames, d.frames-d.next)
	size := 3 * d.atoms * frames
	d.block = slices.Grow(d.block[:0], size)[:size]
	firstAtom := 0
	for _, r := range d.residues {
		start, end := r.frameOffset(d.next), r.frameOffset(d.next+frames)
		stored := io.NewSectionReader(d.spill, start, end-start)
		values := make([]float32, 3*r.atoms*frames)
		if err := binary.Read(stored, binary.LittleEndian, values); err != nil {
			return err
		}
		for frame := range frames {
			inFrame := values[3*r.atoms*frame:][:3*r.atoms]
			copy(d.block[3*(d.atoms*frame+firstAtom):], inFrame)
		}
		firstAtom += r.atoms
	}
	return nil
}
