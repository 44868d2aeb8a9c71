package md

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lines reads a text file and knows where it is, for messages.
type lines struct {
	scanner *bufio.Scanner
	text    string
	number  int
}

func newLines(in io.Reader) *lines {
	text := bufio.NewReaderSize(withoutBOM(in), bufio.MaxScanTokenSize)
	head, _ := text.Peek(bufio.MaxScanTokenSize) // the scanner meets the same error
	head = bytes.TrimRight(head, "\r\n")
	scanner := bufio.NewScanner(text)
	// In a file that has line feeds, a stray carriage return ends no line.
	if bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n') {
		scanner.Split(scanReturns)
	}
	return &lines{scanner: scanner}
}

// scanReturns splits text whose lines end in a bare carriage return.
func scanReturns(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func withoutBOM(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// advance moves to the next line, or returns io.EOF.
func (l *lines) advance() error {
	l.number++
	if l.scanner.Scan() {
		l.text = l.scanner.Text()
		return nil
	}
	if err := l.scanner.Err(); err != nil {
		return l.errorf("%w; the file is damaged or is not text", pathless(err))
	}
	return io.EOF
}

func (l *lines) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", l.number, fmt.Errorf(format, args...))
}

// orCutShort blames a fault in the file's last line on its end.
func (l *lines) orCutShort(err error) error {
	if err != nil && !l.scanner.Scan() {
		return io.ErrUnexpectedEOF
	}
	return err
}

// columns returns the trimmed text of columns first to last, counted from 1.
func (l *lines) columns(first, last int) string {
	return strings.TrimSpace(l.text[min(first-1, len(l.text)):min(last, len(l.text))])
}

func (l *lines) float(first, last int) (float64, error) {
	value, err := strconv.ParseFloat(l.columns(first, last), 64)
	if err != nil {
		return 0, l.errorf("columns %d-%d hold %q, not a number; mend the line or export the file again", first, last, l.columns(first, last))
	}
	return value, nil
}
