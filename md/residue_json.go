package md

import (
	"bufio"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
)

const jsonCoordinates = "heavy_atom_coords_per_frame"

// residueJSON reads the my_protein.json of the LD-FPG authors' scripts: an object with an entry for each
// residue number, which holds that residue in all frames. Such files run to gigabytes, so the numbers go
// to a temporary file as they are parsed, and frames are put together from there a block at a time.
type residueJSON struct {
	spill         *os.File
	residues      []jsonResidue
	frames, atoms int
	frame         int
	block         []float32
	blockFrames   int
}

type jsonResidue struct {
	number, atoms, frames int
	offset                int64 // in the temporary file
}

func newResidueJSON(in *source) (decoder, error) {
	spill, err := os.CreateTemp("", "ldfpg-")
	if err != nil {
		return nil, err
	}
	d, parser := &residueJSON{spill: spill}, jsontext.NewDecoder(withoutBOM(in))
	if err = os.Remove(spill.Name()); err == nil { // the space comes back however the process ends
		err = d.parse(parser)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short; export it again")
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("this is not valid JSON (%w); export the file again, with each key once and no NaN, comment or trailing comma", syntax.Err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("at %q, byte %d: %w", parser.StackPointer(), parser.InputOffset(), err), d.Close())
	}
	slices.SortStableFunc(d.residues, func(a, b jsonResidue) int { return a.number - b.number })
	d.blockFrames = max(1, (1<<20)/max(1, d.atoms))
	return d, nil
}

func (d *residueJSON) Close() error { return d.spill.Close() }

// jsonWithin reads an object or an array, and calls item until its end.
func jsonWithin(parser *jsontext.Decoder, open jsontext.Kind, item func() error) error {
	if token, err := parser.ReadToken(); err != nil {
		return within(err)
	} else if token.Kind() != open {
		return fmt.Errorf("%v was expected; give the my_protein.json that the LD-FPG scripts write", open)
	}
	for kind := parser.PeekKind(); kind != '}' && kind != ']'; kind = parser.PeekKind() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := parser.ReadToken()
	return err
}

func (d *residueJSON) parse(parser *jsontext.Decoder) error {
	out, written := bufio.NewWriter(d.spill), int64(0)
	err := jsonWithin(parser, '{', func() error {
		key, err := parser.ReadToken()
		if err != nil {
			return err
		}
		r := jsonResidue{offset: written}
		if r.number, err = strconv.Atoi(key.String()); err != nil {
			return errors.New("the key is not a residue number; give the my_protein.json that the LD-FPG scripts write")
		}
		if err := jsonWithin(parser, '{', func() error {
			if field, err := parser.ReadToken(); err != nil {
				return err
			} else if field.String() != jsonCoordinates {
				return parser.SkipValue()
			}
			return r.parseFrames(parser, out)
		}); err != nil {
			return err
		}
		if len(d.residues) == 0 {
			d.frames = r.frames
		}
		if r.frames == 0 || r.frames != d.frames {
			return fmt.Errorf("%s holds %d frames here, and %d in the first residue; give my_protein.json, whole, and not condensed_residues.json", jsonCoordinates, r.frames, d.frames)
		}
		d.residues, d.atoms, written = append(d.residues, r), d.atoms+r.atoms, written+12*int64(r.atoms)*int64(r.frames)
		return checkAtomCount(d.atoms)
	})
	return errors.Join(err, out.Flush())
}

func (r *jsonResidue) parseFrames(parser *jsontext.Decoder, out io.Writer) error {
	var x []float32
	number := func() error {
		token, err := parser.ReadToken()
		if err == nil && token.Kind() != '0' {
			err = errors.New("a coordinate is not a number")
		}
		if err != nil {
			return err
		}
		value, err := token.Float32()
		x = append(x, value)
		return err
	}
	return jsonWithin(parser, '[', func() error {
		x = x[:0]
		if err := jsonWithin(parser, '[', func() error {
			before := len(x)
			if err := jsonWithin(parser, '[', number); err != nil || len(x) == before+3 {
				return err
			}
			return errors.New("an atom does not have three coordinates")
		}); err != nil {
			return err
		}
		if r.frames++; r.frames > 1 && len(x) != 3*r.atoms {
			return fmt.Errorf("the residue has %d atoms in frame %d, and %d before", len(x)/3, r.frames, r.atoms)
		}
		r.atoms = len(x) / 3
		return binary.Write(out, binary.LittleEndian, x)
	})
}

func (d *residueJSON) next(f *Frame) error {
	if d.frame == d.frames {
		return io.EOF
	}
	if d.frame%d.blockFrames == 0 {
		if err := d.readBlock(); err != nil {
			return err
		}
	}
	f.XYZ, f.Cell = append(f.XYZ[:0], d.block[d.frame%d.blockFrames*3*d.atoms:][:3*d.atoms]...), Cell{}
	d.frame++
	return nil
}

func (d *residueJSON) readBlock() error {
	frames, first := min(d.blockFrames, d.frames-d.frame), 0
	d.block = slices.Grow(d.block[:0], 3*d.atoms*frames)[:3*d.atoms*frames]
	for _, r := range d.residues {
		values := make([]float32, 3*r.atoms*frames)
		part := io.NewSectionReader(d.spill, r.offset+12*int64(r.atoms)*int64(d.frame), 4*int64(len(values)))
		if err := binary.Read(part, binary.LittleEndian, values); err != nil {
			return err
		}
		for frame := range frames {
			copy(d.block[3*(frame*d.atoms+first):], values[3*frame*r.atoms:][:3*r.atoms])
		}
		first += r.atoms
	}
	return nil
}
