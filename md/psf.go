package md

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// readPSFTopology goes by spaces, as the widths of the columns differ between CHARMM, X-PLOR and NAMD.
func readPSFTopology(in *source) (*Topology, error) {
	l, atoms := newLines(in), 0
	for atoms == 0 {
		if err := l.advance(); errors.Is(err, io.EOF) {
			return nil, errors.New("has no !NATOM section; it is cut short or in another format than its name says")
		} else if err != nil {
			return nil, err
		}
		if count, _, found := strings.Cut(l.text, "!NATOM"); found {
			atoms, _ = strconv.Atoi(strings.TrimSpace(count)) // a remark may have the word too
		}
	}
	if err := checkAtomCount(atoms); err != nil {
		return nil, err
	}
	t := &Topology{}
	for range atoms {
		if err := l.advance(); err != nil {
			return nil, within(err)
		}
		fields := strings.Fields(l.text)
		if len(fields) < 7 {
			return nil, l.errorf("atom %d of %d should be here, with its residue, type, charge and mass; the file is damaged", len(t.Atoms)+1, atoms)
		}
		if _, rest, _ := strings.Cut(l.text, fields[0]); strings.HasPrefix(rest, "     ") { // a blank segment
			fields = append([]string{fields[0], ""}, fields[1:]...)
		}
		number := strings.TrimRightFunc(fields[2], unicode.IsLetter)
		t.add(Atom{Name: fields[4]}, Residue{Name: fields[3], Segment: fields[1], Number: number, Insertion: fields[2][len(number):]})
	}
	return t, nil
}
