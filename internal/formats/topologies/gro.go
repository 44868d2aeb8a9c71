package topologies

import (
	"bufio"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/periodic"
)

// An atom's line has a label of three fields, a serial number, and then the coordinates.
var (
	groNumber   = columns{1, 5}
	groResidue  = columns{6, 10}
	groAtomName = columns{11, 15}
	groSerial   = columns{16, 20}
)

// groBoxOrder gives the place in a periodic.Cell of each number of the box. The diagonal comes
// first, and the rest follows only if the box is triclinic.
var groBoxOrder = [9]int{0, 4, 8, 1, 2, 3, 5, 6, 7}

// ReadGRO returns the atoms of a GRO file's first frame.
func ReadGRO(in *bufio.Reader) (*codec.Topology, error) {
	d := &groDecoder{lines: newLines(in)}
	if err := d.Next(&codec.Frame{}); err != nil {
		return nil, err
	}
	return d.Names(), nil
}

// NewGRODecoder reads the frames of a GRO file.
func NewGRODecoder(in *bufio.Reader) (codec.Decoder, error) {
	return &groDecoder{lines: newLines(in)}, nil
}

type groDecoder struct {
	*lines
	labels []string        // by atom
	names  *codec.Topology // made from the labels on demand, and dropped when one of them changes
}

func (d *groDecoder) Names() *codec.Topology {
	if d.names != nil {
		return d.names
	}
	d.names = &codec.Topology{}
	for _, label := range d.labels {
		atom := codec.Atom{Name: groAtomName.in(label)}
		residue := codec.Residue{Name: groResidue.in(label), Number: groNumber.in(label)}
		d.names.Add(atom, residue)
	}
	return d.names
}

func (d *groDecoder) Next(f *codec.Frame) error {
	if err := d.skipTitle(); err != nil {
		return err
	}
	atoms, err := strconv.Atoi(strings.TrimSpace(d.text))
	if err != nil {
		return d.errorf("a GRO file has the number of atoms here, not %.40q; "+
			"it is damaged or in another format than its name says", d.text)
	}
	if err := codec.CheckAtomCount(atoms); err != nil {
		return err
	}
	if err := d.readAtoms(f, atoms); err != nil {
		return err
	}
	if err := d.advance(); err != nil {
		return codec.InFrame(err)
	}
	cell, ok := parseGROBox(d.text)
	if !ok {
		return d.orCutShort(d.errorf("the box must follow the atoms, as 3 or 9 numbers; " +
			"check the number of atoms in the header"))
	}
	f.Cell = cell
	return nil
}

// skipTitle moves to the line with the number of atoms, or returns io.EOF if no frame is left.
func (d *groDecoder) skipTitle() error {
	if err := d.advance(); err != nil {
		return err
	}
	if !d.blank() {
		return codec.InFrame(d.advance())
	}
	// A title may be blank, and so may the file's last lines.
	for d.blank() {
		if err := d.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (d *groDecoder) readAtoms(f *codec.Frame, atoms int) error {
	f.XYZ = f.XYZ[:0]
	var width int
	for atom := range atoms {
		if err := d.advance(); err != nil {
			return codec.InFrame(err)
		}
		if atom == 0 {
			width = groCoordinateWidth(d.text)
		}
		if err := d.readPosition(f, width); err != nil {
			return d.orCutShort(err)
		}
		d.noteLabel(atom)
	}
	return nil
}

// groCoordinateWidth returns the columns of one coordinate in an atom's line, or 0 if that does not
// show. The format leaves it free, so it is the distance between two decimal points.
func groCoordinateWidth(line string) int {
	coordinates := line[min(groSerial.last, len(line)):]
	_, afterPoint, _ := strings.Cut(coordinates, ".")
	return strings.Index(afterPoint, ".") + 1
}

func (d *groDecoder) readPosition(f *codec.Frame, width int) error {
	if width == 0 || len(d.text) < groSerial.last+3*width {
		return d.errorf("this is no atom with three coordinates; " +
			"check the number of atoms in the header")
	}
	for axis := range 3 {
		value, err := d.float(columnsFrom(groSerial.last+1+axis*width, width))
		if err != nil {
			return err
		}
		f.XYZ = append(f.XYZ, float32(codec.Nanometre*value))
	}
	return nil
}

// noteLabel takes an atom's label from the current line. Most frames repeat the labels of the one
// before, and then cost only a comparison.
func (d *groDecoder) noteLabel(atom int) {
	label := d.text[:groAtomName.last]
	if atom < len(d.labels) && d.labels[atom] == label {
		return
	}
	d.labels = append(d.labels[:atom], strings.Clone(label))
	d.names = nil
}

func parseGROBox(line string) (cell periodic.Cell, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 3 && len(fields) != 9 {
		return cell, false
	}
	for i, field := range fields {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return cell, false
		}
		cell[groBoxOrder[i]] = codec.Nanometre * value
	}
	return cell, true
}
