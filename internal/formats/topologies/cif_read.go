package topologies

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// cifField is one thing that the table of atoms says about an atom.
type cifField int

const (
	cifX cifField = iota
	cifY
	cifZ
	cifAtom
	cifResidue
	cifNumber
	cifChain
	cifInsertion
	cifElement
	cifAlternate
	cifModel
	cifFieldCount
)

// cifFields gives the columns that may hold each field, best first. The author's names come before
// the labels, because they match a PDB file's.
var cifFields = [cifFieldCount]struct {
	columns  []string
	required bool
}{
	cifX:         {columns: []string{"cartn_x"}, required: true},
	cifY:         {columns: []string{"cartn_y"}, required: true},
	cifZ:         {columns: []string{"cartn_z"}, required: true},
	cifAtom:      {columns: []string{"auth_atom_id", "label_atom_id"}, required: true},
	cifResidue:   {columns: []string{"auth_comp_id", "label_comp_id"}, required: true},
	cifNumber:    {columns: []string{"auth_seq_id", "label_seq_id"}, required: true},
	cifChain:     {columns: []string{"auth_asym_id", "label_asym_id"}},
	cifInsertion: {columns: []string{"pdbx_pdb_ins_code"}},
	cifElement:   {columns: []string{"type_symbol"}},
	cifAlternate: {columns: []string{"label_alt_id"}},
	cifModel:     {columns: []string{"pdbx_pdb_model_num"}},
}

// cifCell names the cell's parameters, in the order of periodic.CellOf.
var cifCell = []string{
	"_cell.length_a", "_cell.length_b", "_cell.length_c",
	"_cell.angle_alpha", "_cell.angle_beta", "_cell.angle_gamma",
}

// ReadCIF returns the atoms of an mmCIF file's first model.
func ReadCIF(in *bufio.Reader) (*codec.Topology, error) {
	records, err := openCIF(in)
	if err != nil {
		return nil, err
	}
	return firstModel(records)
}

// NewCIFDecoder reads the models of an mmCIF file as frames.
func NewCIFDecoder(in *bufio.Reader) (codec.Decoder, error) {
	records, err := openCIF(in)
	if err != nil {
		return nil, err
	}
	return &modelDecoder{records: records}, nil
}

// cifRecords is the recordReader of mmCIF files. A record is a row of the table of atoms.
type cifRecords struct {
	cifTokens
	cellParameters [6]float64
	width          int                  // the number of the table's columns
	columnsOf      [cifFieldCount][]int // the columns that hold each field, best first

	row       []string
	model     string // the model number in that row
	rowIsNext bool   // the row starts a model, and only the boundary before it has been reported
	ended     bool   // no token of the table is left
}

// openCIF reads up to the first value in the table of atoms.
func openCIF(in io.Reader) (*cifRecords, error) {
	c := &cifRecords{cifTokens: cifTokens{lines: newLines(in)}}
	columnNames, err := c.readHeader()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("has no table of atoms (_atom_site); " +
			"it is cut short, or not a structure")
	}
	if err != nil {
		return nil, codec.InHeader(err)
	}
	if err := c.findColumns(columnNames); err != nil {
		return nil, err
	}
	c.width = len(columnNames)
	c.ended = c.name() != ""
	return c, nil
}

// readHeader notes the cell, and returns the names of the columns in the table of atoms.
func (c *cifRecords) readHeader() (columnNames []string, err error) {
	for {
		nameBefore := c.name()
		if err := c.nextToken(); err != nil {
			return nil, err
		}
		if column, ok := strings.CutPrefix(c.name(), "_atom_site."); ok {
			columnNames = append(columnNames, column)
			continue
		}
		if len(columnNames) > 0 {
			return columnNames, nil
		}
		if parameter := slices.Index(cifCell, nameBefore); parameter >= 0 {
			// A parameter that is not a number stays 0, which means that there is no cell.
			c.cellParameters[parameter], _ = strconv.ParseFloat(c.value(), 64)
		}
	}
}

func (c *cifRecords) findColumns(columnNames []string) error {
	for field, choices := range cifFields {
		for _, name := range choices.columns {
			if column := slices.Index(columnNames, name); column >= 0 {
				c.columnsOf[field] = append(c.columnsOf[field], column)
			}
		}
		if choices.required && len(c.columnsOf[field]) == 0 {
			return c.errorf("the table of atoms has no column %s; export the file again as mmCIF",
				strings.Join(choices.columns, " or "))
		}
	}
	return nil
}

func (c *cifRecords) nextRecord() (record, error) {
	if c.rowIsNext {
		c.rowIsNext = false
		return atomRecord, nil
	}
	if c.ended {
		return endOfFile, nil
	}
	if err := c.readRow(); err != nil {
		return 0, err
	}
	if model := c.field(cifModel); model != c.model {
		c.model = model
		c.rowIsNext = true
		return modelBoundary, nil
	}
	return atomRecord, nil
}

// readRow starts at the row's first value, and leaves the tokens at the one after its last.
func (c *cifRecords) readRow() error {
	c.row = c.row[:0]
	for len(c.row) < c.width {
		if c.ended {
			return io.ErrUnexpectedEOF
		}
		c.row = append(c.row, c.value())
		err := c.nextToken()
		c.ended = err != nil || c.name() != ""
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// field returns the first value that the row has for a field.
func (c *cifRecords) field(field cifField) string {
	for _, column := range c.columnsOf[field] {
		if c.row[column] != "" {
			return c.row[column]
		}
	}
	return ""
}

func (c *cifRecords) names() listedAtom {
	residue := codec.Residue{
		Name:      c.field(cifResidue),
		Chain:     c.field(cifChain),
		Number:    c.field(cifNumber),
		Insertion: c.field(cifInsertion),
	}
	// A PDB file that is written later has room for a long chain identifier only as the segment.
	if len(residue.Chain) > 1 {
		residue.Segment = residue.Chain
	}
	return listedAtom{
		atom:      codec.Atom{Name: c.field(cifAtom), Element: strings.ToUpper(c.field(cifElement))},
		residue:   residue,
		alternate: c.field(cifAlternate) != "",
	}
}

func (c *cifRecords) position() ([3]float32, error) {
	var position [3]float32
	for axis, field := range [3]cifField{cifX, cifY, cifZ} {
		text := c.field(field)
		value, err := strconv.ParseFloat(text, 32)
		if err != nil {
			return position, c.errorf("the atom before or on this line has the coordinate %q, "+
				"not a number; mend it or export the file again", text)
		}
		position[axis] = float32(value)
	}
	return position, nil
}

func (c *cifRecords) cell() periodic.Cell { return periodic.CellOf(c.cellParameters) }
