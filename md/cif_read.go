package md

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The fields of an atom, and for each the columns that may hold it. The author's names match a PDB file's.
const (
	cifX = iota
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
	cifFields
)

var cifColumns = [cifFields][]string{
	{"cartn_x"}, {"cartn_y"}, {"cartn_z"}, {"auth_atom_id", "label_atom_id"}, {"auth_comp_id", "label_comp_id"}, {"auth_seq_id", "label_seq_id"},
	{"auth_asym_id", "label_asym_id"}, {"pdbx_pdb_ins_code"}, {"type_symbol"}, {"label_alt_id"}, {"pdbx_pdb_model_num"},
}

var cifCell = []string{"_cell.length_a", "_cell.length_b", "_cell.length_c", "_cell.angle_alpha", "_cell.angle_beta", "_cell.angle_gamma"}

// cifDecoder reads the table of atoms, one model at a time.
type cifDecoder struct {
	cifTokens
	models
	cell    [6]float64
	columns [cifFields][]int
	row     []string // read, and not yet used
	ended   bool     // no token of the table is left
	width   int
}

func newCIFDecoder(in *source) (decoder, error) { return openCIF(in) }

func readCIFTopology(in *source) (*Topology, error) {
	d, err := openCIF(in)
	if err != nil {
		return nil, err
	}
	return &d.model, d.next(&Frame{})
}

func openCIF(in *source) (*cifDecoder, error) {
	d := &cifDecoder{cifTokens: cifTokens{lines: newLines(in)}}
	var names []string
	for before := ""; ; before = d.name() {
		if err := d.scan(); errors.Is(err, io.EOF) {
			return nil, errors.New("has no table of atoms (_atom_site); it is cut short, or not a structure")
		} else if err != nil {
			return nil, inHeader(err)
		}
		if column, ok := strings.CutPrefix(d.name(), "_atom_site."); ok {
			names = append(names, column)
		} else if len(names) > 0 {
			break
		} else if at := slices.Index(cifCell, before); at >= 0 {
			d.cell[at], _ = strconv.ParseFloat(d.value(), 64) // an unknown one leaves no cell
		}
	}
	for field, choices := range cifColumns {
		for _, name := range choices {
			if at := slices.Index(names, name); at >= 0 {
				d.columns[field] = append(d.columns[field], at)
			}
		}
		if d.columns[field] == nil && field <= cifNumber {
			return nil, d.errorf("the table of atoms has no column %s; export the file again as mmCIF", strings.Join(choices, " or "))
		}
	}
	d.width, d.ended = len(names), d.name() != ""
	return d, nil
}

// readRow leaves the row empty at the end of the table.
func (d *cifDecoder) readRow() error {
	for len(d.row) < d.width && !d.ended {
		d.row = append(d.row, d.value())
		err := d.scan()
		if d.ended = err != nil || d.name() != ""; err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if len(d.row) > 0 && len(d.row) < d.width {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (d *cifDecoder) field(field int) string {
	for _, at := range d.columns[field] {
		if d.row[at] != "" {
			return d.row[at]
		}
	}
	return ""
}

func (d *cifDecoder) next(f *Frame) error {
	d.begin(f)
	f.Cell = cellOf(d.cell)
	for model := ""; ; d.row = d.row[:0] {
		switch err := d.readRow(); {
		case err != nil:
			return err
		case len(d.row) == 0 || len(f.XYZ) > 0 && d.field(cifModel) != model:
			return d.end(len(d.row) == 0)
		}
		model = d.field(cifModel)
		if err := d.readAtom(f); err != nil {
			return err
		}
	}
}

func (d *cifDecoder) readAtom(f *Frame) error {
	residue := Residue{Name: d.field(cifResidue), Chain: d.field(cifChain), Number: d.field(cifNumber), Insertion: d.field(cifInsertion)}
	if len(residue.Chain) > 1 { // a PDB file has room for it only there
		residue.Segment = residue.Chain
	}
	if !d.model.addLocation(Atom{Name: d.field(cifAtom), Element: strings.ToUpper(d.field(cifElement))}, residue, d.field(cifAlternate) != "") {
		return nil
	}
	for _, axis := range []int{cifX, cifY, cifZ} {
		value, err := strconv.ParseFloat(d.field(axis), 32)
		if err != nil {
			return d.errorf("the atom before or on this line has the coordinate %q, not a number; mend it or export the file again", d.field(axis))
		}
		f.XYZ = append(f.XYZ, float32(value))
	}
	return checkAtomCount(len(d.model.Atoms))
}
