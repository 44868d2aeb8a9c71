package report

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// count returns a number with its noun, as in "1 run" and "2,000 frames".
func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// list joins words as in "a, b and c".
func list(items []string) string { return english.WordSeries(items, "and") }

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// singular names one item of a parameter that is a list.
func singular(plural string) string {
	if stem, found := strings.CutSuffix(plural, "ies"); found {
		return stem + "y"
	}
	return strings.TrimSuffix(plural, "s")
}
