package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

// table aligns columns of text. Errors of the output surface in Flush.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) *table { return &table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = fmt.Sprint(cell)
	}
	t.texts(texts)
}

func (t *table) texts(cells []string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// printable keeps a name from a user's file from steering the terminal.
func printable(text string) string {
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

// scores shows figures beside MD's own, and against the held-out frames if there are such.
func (t *table) scores(figures metrics.Figures, shown []metrics.Definition) {
	prefixes, header := []string{"", metrics.MD}, []any{"figure", "model", "MD"}
	if _, ok := figures[metrics.HeldOut+"frames"]; ok {
		prefixes, header = append(prefixes, metrics.HeldOut, metrics.MD+metrics.HeldOut), append(header, "held out: model", "MD")
	}
	t.row(append(header, "best")...)
	for _, d := range shown {
		if _, defined := figures[d.Name]; defined {
			cells := []any{d.Name}
			for _, prefix := range prefixes {
				cells = append(cells, figures.Text(prefix+d.Name))
			}
			t.row(append(cells, d.Best)...)
		}
	}
}
