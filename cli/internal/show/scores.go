package show

import "github.com/ldfpg/ldfpg/internal/metrics"

// Scores shows figures beside MD's own, and against the held-out frames if there are such.
func (t *Table) Scores(figures metrics.Figures, shown []metrics.Definition) {
	header := []string{"figure", "model", "MD"}
	prefixes := []string{"", metrics.MD}
	if _, hasHeldOut := figures[metrics.HeldOut+"frames"]; hasHeldOut {
		header = append(header, "held out: model", "MD")
		prefixes = append(prefixes, metrics.HeldOut, metrics.MD+metrics.HeldOut)
	}
	t.texts(append(header, "best"))
	for _, definition := range shown {
		if _, isDefined := figures[definition.Name]; !isDefined {
			continue
		}
		cells := []any{definition.Name}
		for _, prefix := range prefixes {
			cells = append(cells, figures.Text(prefix+definition.Name))
		}
		t.Row(append(cells, definition.Best)...)
	}
}
