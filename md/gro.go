package md

import (
	"errors"
	"io"
	"strconv"
	"strings"
)

type groDecoder struct {
	*lines
	labels []string  // for each atom, the columns that name it and its residue
	named  *Topology // made from the labels on demand, and dropped when one changes
}

func newGRODecoder(in *source) (decoder, error) { return &groDecoder{lines: newLines(in)}, nil }

func readGROTopology(in *source) (*Topology, error) {
	d := &groDecoder{lines: newLines(in)}
	if err := d.next(&Frame{}); err != nil {
		return nil, err
	}
	return d.names(), nil
}

func (d *groDecoder) names() *Topology {
	if d.named == nil {
		d.named = &Topology{}
		for _, label := range d.labels {
			l := lines{text: label}
			d.named.add(Atom{Name: l.columns(11, 15)}, Residue{Name: l.columns(6, 10), Number: l.columns(1, 5)})
		}
	}
	return d.named
}

// noteLabel takes the current line as that of an atom. Most frames repeat the labels of the one before.
func (d *groDecoder) noteLabel(atom int) {
	label := d.text[:15]
	if atom < len(d.labels) && d.labels[atom] == label {
		return
	}
	d.labels = append(d.labels[:atom], strings.Clone(label))
	d.named = nil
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
		d.noteLabel(atom)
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
