package dashboard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

const (
	logsPerPage = 20
	tailLines   = 20
	tailBytes   = 4000
)

type logRow struct {
	records.Log
	// Cut says that earlier lines are left out.
	Cut bool
}

type logsPage struct {
	table[logRow]
	// Stage is nil unless the page has the logs of one stage.
	Stage *plan.Stage
}

// logs shows the ends of the latest logs, or all that one stage wrote.
func (d *dashboard) logs(r *http.Request, v *runView) (any, error) {
	entries, err := d.engine.LogEntries(r.Context(), v.ID)
	if err != nil {
		return nil, err
	}
	labelOf := map[string]string{}
	for _, stage := range v.Stages {
		labelOf[records.LogStage(stage.Key)] = stage.Label
	}
	label := choose(r, "step", "Step", v.Plan.Labels())
	key := r.FormValue("stage")
	entries = filter(entries, func(entry records.LogEntry) bool {
		isWantedStage := key == "" || records.LogStage(key) == entry.Stage
		return isWantedStage && label.allows(labelOf[entry.Stage])
	})
	slices.Reverse(entries)

	shown := paginate(r, entries, logsPerPage)
	logs, err := d.engine.ReadLogs(r.Context(), shown.Rows)
	if err != nil {
		return nil, err
	}
	page := logsPage{Stage: v.byKey[key].Stage}
	page.pager = shown.pager
	page.Choices = []choice{label}
	for _, log := range logs {
		row := logRow{Log: log}
		if key == "" {
			row.Text = tail(log.Text)
			row.Cut = row.Text != log.Text
		}
		page.Rows = append(page.Rows, row)
	}
	return page, nil
}

func tail(text string) string {
	text = text[max(0, len(text)-tailBytes):]
	lines := slices.Collect(strings.Lines(text))
	lines = lines[max(0, len(lines)-tailLines):]
	// The cut may have fallen within a character.
	return strings.ToValidUTF8(strings.Join(lines, ""), "")
}
