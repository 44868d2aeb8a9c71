// Package show prints for the commands: tables of results, and the progress of a run.
package show

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Table aligns columns of text. Errors of the output surface in Flush.
type Table struct{ *tabwriter.Writer }

// NewTable returns a table that writes to out when it is flushed.
func NewTable(out io.Writer) *Table { return &Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

// Row adds a row. With no cells it adds an empty line, after which the columns are aligned anew.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = fmt.Sprint(cell)
	}
	t.texts(texts)
}

// Linef adds a row of one cell.
func (t *Table) Linef(format string, args ...any) { t.Row(fmt.Sprintf(format, args...)) }

func (t *Table) texts(cells []string) {
	for i, cell := range cells {
		cells[i] = Printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// Printable keeps a name from a user's file from steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Time shows a moment in the user's time zone.
func Time(moment time.Time) string { return moment.Local().Format(time.DateTime) }

// Short returns the start of an address or a key, which is enough to name it.
func Short(digest string) string { return fmt.Sprintf("%.12s", digest) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Lines prints a text of several lines, each of them made printable.
func Lines(out io.Writer, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(out, Printable(strings.TrimRight(line, "\r\n")))
	}
}
