package md

import (
	"errors"
	"io"
	"strconv"
	"strings"
)

type groDecoder struct {
	*lines
	names *Topology // filled if not nil
}

func newGRODecoder(in *source) (decoder, error) { return &groDecoder{lines: newLines(in)}, nil }

func readGROTopology(in *source) (*Topology, error) {
	d := &groDecoder{newLines(in), &Topology{}}
	return d.names, d.next(&Frame{})
}

func (d *groDecoder) next(f *Frame) error {
	if err := d.advance(); err != nil {
		return err
	}
	// A title may be blank, and so may the file's last lines.
	blank := strings.TrimSpace(d.text) == ""
	err := d.advance()
	for blank && err == nil && strings.TrimSpace(d.text) == "" {
		err = d.advance()
	}
	if blank && errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return within(err)
	}
	atoms, err := strconv.Atoi(strings.TrimSpace(d.text))
	if err != nil {
		return d.errorf("a GRO file has the number of atoms here, not %.40q; it is damaged or in another format than its name says", d.text)
	}
	if err := checkAtomCount(atoms); err != nil {
		return err
	}
	f.XYZ = f.XYZ[:0]
	for atom, width := 0, 0; atom < atoms; atom++ {
		if err := d.advance(); err != nil {
			return within(err)
		}
		if atom == 0 { // the precision is free, and shows in the distance between decimal points
			_, rest, _ := strings.Cut(d.text[min(20, len(d.text)):], ".")
			width = strings.Index(rest, ".") + 1
		}
		if err := d.readAtom(f, width); err != nil {
			return d.orCutShort(err)
		}
	}
	if err := d.advance(); err != nil {
		return within(err)
	}
	return d.orCutShort(d.readBox(f))
}

func (d *groDecoder) readAtom(f *Frame, width int) error {
	if width == 0 || len(d.text) < 20+3*width {
		return d.errorf("this is no atom with three coordinates; check the number of atoms in the header")
	}
	for column := 21; column < 21+3*width; column += width {
		value, err := d.float(column, column+width-1)
		if err != nil {
			return err
		}
		f.XYZ = append(f.XYZ, float32(nanometre*value))
	}
	if d.names != nil {
		d.names.add(Atom{Name: d.columns(11, 15)}, Residue{Name: d.columns(6, 10), Number: d.columns(1, 5)})
	}
	return nil
}

// readBox takes the diagonal, and then the rest of the edges if the box is triclinic.
func (d *groDecoder) readBox(f *Frame) error {
	fields := strings.Fields(d.text)
	sound := len(fields) == 3 || len(fields) == 9
	f.Cell = Cell{}
	for i := 0; sound && i < len(fields); i++ {
		value, err := strconv.ParseFloat(fields[i], 64)
		f.Cell[[]int{0, 4, 8, 1, 2, 3, 5, 6, 7}[i]], sound = nanometre*value, err == nil
	}
	if !sound {
		return d.errorf("the box must follow the atoms, as 3 or 9 numbers; check the number of atoms in the header")
	}
	return nil
}
