package topologies

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// The fields of a PDB file. An atom's serial number is not among them: it overflows in several
// ways, so atoms count by their position.
var (
	pdbRecordName = columns{1, 6}
	pdbAtomName   = columns{13, 16}
	pdbAlternate  = columns{17, 17}
	pdbResidue    = columns{18, 21}
	pdbChain      = columns{22, 22}
	pdbNumber     = columns{23, 26}
	pdbInsertion  = columns{27, 27}
	pdbXYZ        = [3]columns{{31, 38}, {39, 46}, {47, 54}}
	pdbSegment    = columns{73, 76}
	pdbElement    = columns{77, 78}
	pdbCell       = [6]columns{{7, 15}, {16, 24}, {25, 33}, {34, 40}, {41, 47}, {48, 54}}
)

// ReadPDB returns the atoms of a PDB file's first model.
func ReadPDB(in *bufio.Reader) (*codec.Topology, error) {
	return firstModel(&pdbRecords{lines: newLines(in)})
}

// NewPDBDecoder reads the models of a PDB file as frames.
func NewPDBDecoder(in *bufio.Reader) (codec.Decoder, error) {
	return &modelDecoder{records: &pdbRecords{lines: newLines(in)}}, nil
}

// ParsePDB returns the atoms and the coordinates of the first model in the text of a PDB file.
func ParsePDB(text string) (*codec.Topology, []float32, error) {
	records := &pdbRecords{lines: newLines(strings.NewReader(text))}
	d := &modelDecoder{records: records}
	var first codec.Frame
	if err := d.Next(&first); err != nil {
		return nil, nil, err
	}
	return d.Names(), first.XYZ, nil
}

// pdbRecords is the recordReader of PDB files.
type pdbRecords struct {
	*lines
	lastCell periodic.Cell // a CRYST1 record holds until the next one
}

func (p *pdbRecords) nextRecord() (record, error) {
	for {
		err := p.advance()
		if errors.Is(err, io.EOF) {
			return endOfFile, nil
		}
		if err != nil {
			return 0, err
		}
		name := pdbRecordName.in(p.text)
		// A serial number of six digits reaches into the name of an ATOM record.
		if strings.HasPrefix(name, "ATOM") || name == "HETATM" {
			return atomRecord, p.checkAtomLength()
		}
		switch name {
		case "MODEL", "ENDMDL", "END":
			return modelBoundary, nil
		case "CRYST1":
			if err := p.readCell(); err != nil {
				return 0, err
			}
		}
	}
}

func (p *pdbRecords) checkAtomLength() error {
	if len(p.text) >= pdbXYZ[2].last {
		return nil
	}
	fault := p.errorf("the atom record ends before its coordinates do; " +
		"the file is cut short or its columns have moved")
	return shortRecordError{error: fault, lastLine: p.isLast()}
}

func (p *pdbRecords) names() listedAtom {
	return listedAtom{
		atom: codec.Atom{
			Name:    pdbAtomName.in(p.text),
			Element: strings.ToUpper(pdbElement.in(p.text)),
		},
		residue: codec.Residue{
			Name:      pdbResidue.in(p.text),
			Chain:     pdbChain.in(p.text),
			Segment:   pdbSegment.in(p.text),
			Number:    pdbNumber.in(p.text),
			Insertion: pdbInsertion.in(p.text),
		},
		alternate: pdbAlternate.in(p.text) != "",
	}
}

func (p *pdbRecords) position() ([3]float32, error) {
	var position [3]float32
	for axis, field := range pdbXYZ {
		value, err := p.float(field)
		if err != nil {
			return position, err
		}
		position[axis] = float32(value)
	}
	return position, nil
}

func (p *pdbRecords) cell() periodic.Cell { return p.lastCell }

func (p *pdbRecords) readCell() error {
	var parameters [6]float64
	for i, field := range pdbCell {
		value, err := p.float(field)
		if err != nil {
			return err
		}
		parameters[i] = value
	}
	p.lastCell = periodic.CellOf(parameters)
	return nil
}
