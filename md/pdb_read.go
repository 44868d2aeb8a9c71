package md

import (
	"errors"
	"io"
	"strings"
)

// pdbDecoder reads one model at a time.
type pdbDecoder struct {
	*lines
	models
	cell Cell // a CRYST1 record holds until the next
}

func newPDBDecoder(in *source) (decoder, error) { return &pdbDecoder{lines: newLines(in)}, nil }

func readPDBTopology(in *source) (*Topology, error) {
	d := &pdbDecoder{lines: newLines(in)}
	return &d.model, d.next(&Frame{})
}

func (d *pdbDecoder) next(f *Frame) error {
	d.begin(f)
	for {
		err := d.advance()
		record := d.columns(1, 6)
		switch {
		case errors.Is(err, io.EOF), err == nil && len(f.XYZ) > 0 && (record == "END" || record == "ENDMDL" || record == "MODEL"):
			f.Cell = d.cell
			return d.end(err != nil)
		case err != nil:
		case strings.HasPrefix(record, "ATOM"), record == "HETATM":
			if err = d.readAtom(f); d.atoms > 0 && len(d.text) < 54 {
				err = d.orCutShort(err)
			}
		case record == "CRYST1":
			err = d.readCell()
		}
		if err != nil {
			return err
		}
	}
}

// readAtom ignores the serial number, which overflows in several ways: atoms count by position.
func (d *pdbDecoder) readAtom(f *Frame) error {
	if len(d.text) < 54 {
		return d.errorf("the atom record ends before its coordinates do; the file is cut short or its columns have moved")
	}
	atom := Atom{Name: d.columns(13, 16), Element: strings.ToUpper(d.columns(77, 78))}
	residue := Residue{
		Name: d.columns(18, 21), Chain: d.columns(22, 22), Segment: d.columns(73, 76),
		Number: d.columns(23, 26), Insertion: d.columns(27, 27),
	}
	if !d.model.addLocation(atom, residue, d.columns(17, 17) != "") {
		return nil
	}
	for column := 31; column < 55; column += 8 {
		value, err := d.float(column, column+7)
		if err != nil {
			return err
		}
		f.XYZ = append(f.XYZ, float32(value))
	}
	return checkAtomCount(len(d.model.Atoms))
}

func (d *pdbDecoder) readCell() (err error) {
	var p [6]float64
	edges := [7]int{7, 16, 25, 34, 41, 48, 55}
	for i := range p {
		if p[i], err = d.float(edges[i], edges[i+1]-1); err != nil {
			return err
		}
	}
	d.cell = cellOf(p)
	return nil
}
