package topologies

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// The fields at the start of an atom's line. Its type, charge and mass follow.
const (
	psfSerial = iota
	psfSegment
	psfNumber
	psfResidue
	psfAtomName

	psfFewestFields = 7 // up to the mass, with a blank segment
)

// ReadPSF returns the atoms of a PSF file. It splits lines at spaces, because the widths of the
// columns differ between CHARMM, X-PLOR and NAMD.
func ReadPSF(in *bufio.Reader) (*codec.Topology, error) {
	l := newLines(in)
	atoms, err := readPSFAtomCount(l)
	if err != nil {
		return nil, err
	}
	topology := &codec.Topology{}
	for i := range atoms {
		if err := l.advance(); err != nil {
			return nil, codec.InFrame(err)
		}
		atom, residue, ok := parsePSFAtom(l.text)
		if !ok {
			return nil, l.errorf("atom %d of %d should be here, with its residue, type, charge "+
				"and mass; the file is damaged", i+1, atoms)
		}
		topology.Add(atom, residue)
	}
	return topology, nil
}

// readPSFAtomCount moves to the line before the first atom.
func readPSFAtomCount(l *lines) (int, error) {
	for {
		err := l.advance()
		if errors.Is(err, io.EOF) {
			return 0, errors.New("has no !NATOM section; " +
				"it is cut short or in another format than its name says")
		}
		if err != nil {
			return 0, err
		}
		count, _, found := strings.Cut(l.text, "!NATOM")
		if !found {
			continue
		}
		// A remark may have the word too. It has no number before it, and so gives 0.
		atoms, _ := strconv.Atoi(strings.TrimSpace(count))
		if atoms != 0 {
			return atoms, codec.CheckAtomCount(atoms)
		}
	}
}

func parsePSFAtom(line string) (atom codec.Atom, residue codec.Residue, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < psfFewestFields {
		return atom, residue, false
	}
	// A blank segment shows only as a wide gap after the serial number.
	_, afterSerial, _ := strings.Cut(line, fields[psfSerial])
	if strings.HasPrefix(afterSerial, "     ") {
		fields = slices.Insert(fields, psfSegment, "")
	}
	// The letters at the end of a residue's number are its insertion code.
	number := strings.TrimRightFunc(fields[psfNumber], unicode.IsLetter)
	residue = codec.Residue{
		Name:      fields[psfResidue],
		Segment:   fields[psfSegment],
		Number:    number,
		Insertion: fields[psfNumber][len(number):],
	}
	return codec.Atom{Name: fields[psfAtomName]}, residue, true
}
