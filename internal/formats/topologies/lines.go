// Package topologies has the codecs of the formats that name their atoms: PDB, mmCIF, GRO, PSF and
// prmtop. All are text. The first three have coordinates too, and so can be trajectories.
package topologies

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// lines reads a text file and knows where it is, for messages.
type lines struct {
	scanner *bufio.Scanner
	text    string // the current line
	number  int    // of the current line, counted from 1
}

func newLines(in io.Reader) *lines {
	text := bufio.NewReaderSize(codec.WithoutBOM(in), bufio.MaxScanTokenSize)
	// An error is left to the scanner, which meets it again.
	head, _ := text.Peek(bufio.MaxScanTokenSize)
	scanner := bufio.NewScanner(text)
	if endsLinesWithReturns(head) {
		scanner.Split(splitAtReturns)
	}
	return &lines{scanner: scanner}
}

// endsLinesWithReturns reports whether the lines of a text end in a bare carriage return. In a text
// that has line feeds, a stray carriage return ends no line.
func endsLinesWithReturns(head []byte) bool {
	head = bytes.TrimRight(head, "\r\n")
	return bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n')
}

func splitAtReturns(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// advance moves to the next line, or returns io.EOF.
func (l *lines) advance() error {
	l.number++
	if l.scanner.Scan() {
		l.text = l.scanner.Text()
		return nil
	}
	if err := l.scanner.Err(); err != nil {
		return l.errorf("%w; the file is damaged or is not text", codec.WithoutPath(err))
	}
	return io.EOF
}

func (l *lines) blank() bool { return strings.TrimSpace(l.text) == "" }

// errorf returns an error that names the current line.
func (l *lines) errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return fmt.Errorf("line %d: %w", l.number, cause)
}

// isLast reports whether the current line is the file's last. It uses up the next line to find
// out, so it is only for explaining a fault.
func (l *lines) isLast() bool { return !l.scanner.Scan() }

// orCutShort returns a fault of the current line, unless that is the file's last line. Then the
// likely cause is that the file is cut short, and it returns io.ErrUnexpectedEOF.
func (l *lines) orCutShort(fault error) error {
	if l.isLast() {
		return io.ErrUnexpectedEOF
	}
	return fault
}

// columns is a field of fixed width. Both ends belong to it, and count from 1, as in the formats'
// specifications.
type columns struct{ first, last int }

// columnsFrom returns the field of a given width that starts at a column.
func columnsFrom(first, width int) columns { return columns{first, first + width - 1} }

// in returns the trimmed text of the field, or of as much of it as the line has.
func (c columns) in(line string) string {
	start := min(c.first-1, len(line))
	end := min(c.last, len(line))
	return strings.TrimSpace(line[start:end])
}

// float returns the number in a field of the current line.
func (l *lines) float(field columns) (float64, error) {
	text := field.in(l.text)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, l.errorf("columns %d-%d hold %q, not a number; "+
			"mend the line or export the file again", field.first, field.last, text)
	}
	return value, nil
}
