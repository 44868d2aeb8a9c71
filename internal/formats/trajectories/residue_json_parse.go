package trajectories

import (
	"bufio"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

const (
	// jsonCoordinates is the field of a residue that lists frames, each of which lists atoms.
	jsonCoordinates = "heavy_atom_coords_per_frame"
	jsonRemedy      = "give the my_protein.json that the LD-FPG scripts write"
)

// residueParser goes through a my_protein.json once, and writes its coordinates to a spill.
type residueParser struct {
	tokens  *jsontext.Decoder
	spill   *bufio.Writer
	spilled int64 // the bytes of the residues that have ended

	residues []jsonResidue // those that have ended
	atoms    int           // in all of those
	frames   int           // in each of those

	residue jsonResidue // the one that is being read
	xyz     []float32   // its coordinates in the frame that is being read
}

func newResidueParser(in io.Reader, spill io.Writer) *residueParser {
	return &residueParser{
		tokens: jsontext.NewDecoder(codec.WithoutBOM(in)),
		spill:  bufio.NewWriter(spill),
	}
}

func (p *residueParser) parse() error {
	if err := p.each('{', p.readResidue); err != nil {
		return err
	}
	return p.spill.Flush()
}

// explain adds the place to an error of parse, and a remedy to those of the JSON library.
func (p *residueParser) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file is cut short; export it again")
	case isSyntax:
		err = fmt.Errorf("this is not valid JSON (%w); export the file again, "+
			"with each key once and no NaN, comment or trailing comma", syntax.Err)
	}
	return fmt.Errorf("at %q, byte %d: %w", p.tokens.StackPointer(), p.tokens.InputOffset(), err)
}

// each reads an object or an array, which opens with the given bracket. It calls readItem for each
// of its members.
func (p *residueParser) each(bracket jsontext.Kind, readItem func() error) error {
	token, err := p.tokens.ReadToken()
	if err != nil {
		return codec.InFrame(err)
	}
	if token.Kind() != bracket {
		return fmt.Errorf("%v was expected; %s", bracket, jsonRemedy)
	}
	for !p.atClosingBracket() {
		if err := readItem(); err != nil {
			return err
		}
	}
	_, err = p.tokens.ReadToken()
	return err
}

func (p *residueParser) atClosingBracket() bool {
	next := p.tokens.PeekKind()
	return next == '}' || next == ']'
}

func (p *residueParser) readResidue() error {
	key, err := p.tokens.ReadToken()
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(key.String())
	if err != nil {
		return errors.New("the key is not a residue number; " + jsonRemedy)
	}
	p.residue = jsonResidue{number: number, offset: p.spilled}
	if err := p.each('{', p.readField); err != nil {
		return err
	}
	return p.endResidue()
}

func (p *residueParser) endResidue() error {
	r := p.residue
	if len(p.residues) == 0 {
		p.frames = r.frames
	}
	if r.frames == 0 || r.frames != p.frames {
		return fmt.Errorf("%s holds %d frames here, and %d in the first residue; "+
			"give my_protein.json, whole, and not condensed_residues.json",
			jsonCoordinates, r.frames, p.frames)
	}
	p.residues = append(p.residues, r)
	p.atoms += r.atoms
	p.spilled = r.frameOffset(r.frames)
	return codec.CheckAtomCount(p.atoms)
}

func (p *residueParser) readField() error {
	name, err := p.tokens.ReadToken()
	if err != nil {
		return err
	}
	if name.String() != jsonCoordinates {
		return p.tokens.SkipValue()
	}
	return p.each('[', p.readFrame)
}

func (p *residueParser) readFrame() error {
	p.xyz = p.xyz[:0]
	if err := p.each('[', p.readAtom); err != nil {
		return err
	}
	atoms := len(p.xyz) / 3
	p.residue.frames++
	if p.residue.frames > 1 && atoms != p.residue.atoms {
		return fmt.Errorf("the residue has %d atoms in frame %d, and %d before",
			atoms, p.residue.frames, p.residue.atoms)
	}
	p.residue.atoms = atoms
	return binary.Write(p.spill, binary.LittleEndian, p.xyz)
}

func (p *residueParser) readAtom() error {
	before := len(p.xyz)
	if err := p.each('[', p.readCoordinate); err != nil {
		return err
	}
	if len(p.xyz) != before+3 {
		return errors.New("an atom does not have three coordinates")
	}
	return nil
}

func (p *residueParser) readCoordinate() error {
	const number jsontext.Kind = '0'
	token, err := p.tokens.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != number {
		return errors.New("a coordinate is not a number")
	}
	value, err := token.Float32()
	if err != nil {
		return err
	}
	p.xyz = append(p.xyz, value)
	return nil
}
