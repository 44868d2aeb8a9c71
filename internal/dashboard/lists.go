package dashboard

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

// table is a page of a list, with the form that narrows it.
type table[T any] struct {
	listing[T]
	Choices []choice
}

func (d *dashboard) runs(r *http.Request) (any, error) {
	runs, err := d.Store.Runs(r.Context())
	for i := range runs {
		runs[i].State = d.State(r.Context(), runs[i])
	}
	state := choose(r, "state", "State", []string{store.Running, store.Done, store.Failed, store.Cancelled, store.Interrupted})
	runs = filter(runs, func(run store.Run) bool { return state.allows(run.State) })
	runs = search(r, runs, func(run store.Run) string { return run.ID + " " + run.Name + " " + run.Machine + " " + run.Out })
	return table[store.Run]{paginate(r, runs, rowsPerPage), []choice{state}}, err
}

// ranking is some trials, with the metrics that get a column.
type ranking struct {
	Run     *runView
	Trials  []*plan.Outcome
	Metrics []string
	Remark  func(*plan.Outcome) string
}

// ranking shows the objectives, or the first metrics if there is none, and one more if it is named.
func (d *dashboard) ranking(v *runView, trials []*plan.Outcome, more string) ranking {
	var metrics []string
	add := func(metric string) {
		if metric != "" && !slices.Contains(metrics, metric) {
			metrics = append(metrics, metric)
		}
	}
	for _, t := range trials {
		if t.Objective != nil {
			add(t.Objective.Metric)
		}
	}
	if metrics == nil {
		metrics = slices.Clone(v.Metrics[:min(3, len(v.Metrics))])
	}
	add(more)
	return ranking{v, trials, metrics, d.Remark}
}

func (d *dashboard) trials(r *http.Request, v *runView) (any, error) {
	state, metric := choose(r, "state", "State", filter(states, func(s string) bool { return s != plan.Skipped })), choose(r, "metric", "Also show", v.Metrics)
	metric.Any = "no other metric"
	rows := filter(v.Status.Trials, func(t *plan.Outcome) bool { return state.allows(t.State) })
	page := paginate(r, search(r, rows, func(t *plan.Outcome) string { return plan.Describe(t.Params) + " " + t.Error }), rowsPerPage)
	return struct {
		table[*plan.Outcome]
		Ranking ranking
	}{table[*plan.Outcome]{page, []choice{state, metric}}, d.ranking(v, page.Rows, metric.Chosen)}, nil
}

func stages(r *http.Request, v *runView) (any, error) {
	state, label := choose(r, "state", "State", filter(states, func(s string) bool { return s != store.Stopped })), choose(r, "step", "Step", v.Plan.Labels())
	rows, trial := v.Stages, (*plan.Outcome)(nil)
	if i := slices.IndexFunc(v.Status.Trials, func(t *plan.Outcome) bool { return strconv.Itoa(t.Number) == r.FormValue("trial") }); i >= 0 {
		trial = v.Status.Trials[i]
		rows = trial.Stages
	}
	rows = filter(rows, func(s plan.StageOutcome) bool { return state.allows(s.State) && label.allows(s.Label) })
	rows = search(r, rows, func(s plan.StageOutcome) string { return s.Stage.Name + " " + s.Error })
	return struct {
		table[plan.StageOutcome]
		Trial *plan.Outcome
	}{table[plan.StageOutcome]{paginate(r, rows, rowsPerPage), []choice{label, state}}, trial}, nil
}

const (
	logsPerPage = 20
	tailLines   = 20
	tailBytes   = 4000
)

type logRow struct {
	store.Log
	Cut bool
}

// logs shows the ends of the latest logs, or all that one stage wrote.
func (d *dashboard) logs(r *http.Request, v *runView) (any, error) {
	label, key, labels := choose(r, "step", "Step", v.Plan.Labels()), r.FormValue("stage"), map[string]string{}
	for _, stage := range v.Stages {
		labels[store.LogStage(stage.Key)] = stage.Label
	}
	entries, err := d.Store.LogEntries(r.Context(), v.ID)
	if err != nil {
		return nil, err
	}
	entries = filter(entries, func(e store.LogEntry) bool {
		return label.allows(labels[e.Stage]) && (key == "" || store.LogStage(key) == e.Stage)
	})
	slices.Reverse(entries)
	page := paginate(r, entries, logsPerPage)
	logs, err := d.Store.ReadLogs(r.Context(), page.Rows)
	rows := make([]logRow, len(logs))
	for i, log := range logs {
		if rows[i].Log = log; key == "" {
			rows[i].Text = tail(log.Text)
			rows[i].Cut = rows[i].Text != log.Text
		}
	}
	return struct {
		table[logRow]
		Stage *plan.Stage
	}{table[logRow]{listing[logRow]{page.pager, rows}, []choice{label}}, v.byKey[key].Stage}, err
}

func tail(text string) string {
	lines := slices.Collect(strings.Lines(text[max(0, len(text)-tailBytes):]))
	return strings.ToValidUTF8(strings.Join(lines[max(0, len(lines)-tailLines):], ""), "")
}
