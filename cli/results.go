package cli

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

const stateCached = "cached"

// runResult is what run, fit, demo, resume and results print.
type runResult struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	*plan.Results
	Files []string `json:"files,omitempty"`

	plan *plan.Plan
	rows int // the most trials in a table; 0 for all
}

func newRunResult(run store.Run, p *plan.Plan, results *plan.Results, cached map[string]bool) *runResult {
	for _, trial := range results.Trials {
		for i, stage := range trial.Stages {
			if cached[stage.Key] && stage.State == store.Done {
				trial.Stages[i].State = stateCached
			}
		}
	}
	return &runResult{ID: run.ID, Name: run.Name, State: run.State, Results: results, plan: p, rows: 20}
}

func (r *runResult) text(out *table) {
	out.row()
	if r.plan.Swept {
		r.ranking(out)
	} else {
		r.single(out, r.Trials[0])
	}
	for _, path := range r.Files {
		out.row(path)
	}
}

func (r *runResult) single(out *table, t *plan.Outcome) {
	scored := slices.IndexFunc(t.Stages, func(s plan.StageOutcome) bool { return s.Artifact != nil && s.Artifact.Step == "score" })
	if scored >= 0 {
		out.scores(t.Stages[scored].Artifact.Metrics, slices.DeleteFunc(slices.Clone(metrics.Definitions), func(d metrics.Definition) bool { return !d.Headline }))
		if own := commandMetrics(r.Trials, ""); len(own) > 0 {
			out.row()
			for i, cell := range metricCells(t, own) {
				out.row(own[i], cell)
			}
		}
	} else {
		for _, name := range slices.Sorted(maps.Keys(t.Metrics)) {
			out.row(name, t.Metrics[name])
		}
	}
	out.row()
	if len(r.Files) == 0 {
		for _, stage := range t.Stages {
			out.row(stage.Label, stage.State, stage.Folder)
		}
	}
}

// names returns the sorted keys that any of the trials has.
func names[T any](trials []*plan.Outcome, of func(*plan.Outcome) map[string]T) []string {
	all := map[string]T{}
	for _, t := range trials {
		maps.Copy(all, of(t))
	}
	return slices.Sorted(maps.Keys(all))
}

func paramsOf(t *plan.Outcome) map[string]any      { return t.Params }
func metricsOf(t *plan.Outcome) map[string]float64 { return t.Metrics }

func note(t *plan.Outcome) string {
	switch {
	case t.Copies:
		return "copies its training frames"
	case t.Share > 0 && t.Error == "":
		return fmt.Sprintf("at %.3g%% of its training", 100*t.Share)
	}
	return t.Error
}

// ranking shows a table for each round, the last one last.
func (r *runResult) ranking(out *table) {
	for i, round := range r.plan.Rounds {
		trials := slices.DeleteFunc(slices.Clone(r.Trials), func(t *plan.Outcome) bool { return t.Round != i+1 })
		if len(trials) == 0 {
			continue
		}
		if len(r.plan.Rounds) > 1 {
			out.row(strings.TrimSpace(fmt.Sprintf("Round %d %s", i+1, round.Name)))
		}
		shown, params := names(trials, metricsOf), names(trials, paramsOf)
		if shown = shown[:min(len(shown), 4)]; round.Objective != nil {
			shown = append([]string{round.Objective.Metric}, commandMetrics(trials, round.Objective.Metric)...)
		}
		out.texts(slices.Concat([]string{"rank", "state"}, params, shown, []string{""}))
		for k, t := range trials {
			if k == r.rows && r.rows > 0 {
				out.row(fmt.Sprintf("and %d more: ldfpg results %s", len(trials)-k, r.ID))
				break
			}
			out.texts(slices.Concat([]string{cmp.Or(rankText(t), "-"), t.State}, paramCells(t, params), metricCells(t, shown), []string{note(t)}))
		}
		out.row()
	}
}

// commandMetrics returns the first few metrics of the user's own commands, other than the objective.
func commandMetrics(trials []*plan.Outcome, objective string) []string {
	own := map[string]bool{}
	for _, t := range trials {
		for _, stage := range t.Stages {
			if stage.Artifact != nil && stage.Artifact.Step == "exec" {
				for name := range stage.Artifact.Metrics {
					own[stage.Label+"."+name] = true
				}
			}
		}
	}
	delete(own, objective)
	return slices.Sorted(maps.Keys(own))[:min(len(own), 3)]
}

func rankText(t *plan.Outcome) string {
	if t.Rank == 0 {
		return ""
	}
	return strconv.Itoa(t.Rank)
}

func paramCells(t *plan.Outcome, params []string) []string {
	cells := make([]string, len(params))
	for i, name := range params {
		if value, ok := t.Params[name]; ok {
			cells[i] = plan.Show(value)
		}
	}
	return cells
}

func metricCells(t *plan.Outcome, shown []string) []string {
	cells := make([]string, len(shown))
	for i, name := range shown {
		if value, ok := t.Metrics[name]; ok {
			cells[i] = fmt.Sprintf("%.4g", value)
		}
		if spread, ok := t.Spread[name]; ok {
			cells[i] += fmt.Sprintf(" ± %.2g", spread)
		}
	}
	return cells
}

func (r *runResult) csv(w io.Writer) error {
	params, figures := names(r.Trials, paramsOf), names(r.Trials, metricsOf)
	spreads := names(r.Trials, func(t *plan.Outcome) map[string]float64 { return t.Spread })
	header := slices.Concat([]string{"rank", "trial", "round", "state"}, params, figures)
	for _, name := range spreads {
		header = append(header, name+".spread")
	}
	rows := [][]string{append(header, "note")}
	numbers := func(values map[string]float64, names []string) []string {
		cells := make([]string, len(names))
		for i, name := range names {
			if value, ok := values[name]; ok {
				cells[i] = plan.Show(value)
			}
		}
		return cells
	}
	for _, t := range r.Trials {
		rows = append(rows, slices.Concat([]string{rankText(t), strconv.Itoa(t.Number), strconv.Itoa(t.Round), t.State},
			paramCells(t, params), numbers(t.Metrics, figures), numbers(t.Spread, spreads), []string{note(t)}))
	}
	for _, row := range rows {
		for i, cell := range row {
			// A spreadsheet would run such text as a formula.
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r") == 0 {
				row[i] = "'" + cell
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
