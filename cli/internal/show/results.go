package show

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/schedule"
)

// Results is what run, fit, demo, resume and results print.
type Results struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	*schedule.Results
	Files []string `json:"files,omitempty"`

	status   *engine.Status
	mostRows int
}

// NewResults takes the files that a run has written, and the most trials to show in the table of a round.
func NewResults(status *engine.Status, files []string, mostRows int) *Results {
	return &Results{
		ID:       status.Run.ID,
		Name:     status.Run.Name,
		State:    status.Run.State,
		Results:  status.Results,
		Files:    files,
		status:   status,
		mostRows: mostRows,
	}
}

// Text shows a sweep's ranking or a single trial's figures, and then the files.
func (r *Results) Text(out *Table) {
	out.Row()
	if r.status.Plan.Swept {
		r.rounds(out)
	} else {
		r.single(out)
	}
	for _, path := range r.Files {
		out.Row(path)
	}
}

func (r *Results) single(out *Table) {
	trial := r.Trials[0]
	if scored := stagesOf(trial, "score"); len(scored) > 0 {
		r.headlines(out, scored[0].Artifact.Metrics)
	} else {
		for _, name := range slices.Sorted(maps.Keys(trial.Metrics)) {
			out.Row(name, trial.Metrics[name])
		}
	}
	out.Row()
	if len(r.Files) == 0 {
		for _, stage := range trial.Stages {
			out.Row(stage.Label, stage.State, stage.Folder)
		}
	}
}

// headlines shows the main scores of a single trial, and the metrics of the user's own commands.
func (r *Results) headlines(out *Table, scores metrics.Figures) {
	isDetail := func(d metrics.Definition) bool { return !d.Headline }
	out.Scores(scores, slices.DeleteFunc(slices.Clone(metrics.Definitions), isDetail))
	own := r.commandMetrics(1, "")
	if len(own) > 0 {
		out.Row()
	}
	trial := r.status.Ranking()[0]
	for _, name := range own {
		out.Row(name, metricCell(trial, name))
	}
}

// stagesOf returns the finished stages of a trial that use a step.
func stagesOf(trial *schedule.Outcome, step string) []schedule.StageOutcome {
	var found []schedule.StageOutcome
	for _, stage := range trial.Stages {
		if stage.Artifact != nil && stage.Artifact.Step == step {
			found = append(found, stage)
		}
	}
	return found
}

// commandMetrics returns the first few metrics of the user's own commands in a round, other than the objective.
func (r *Results) commandMetrics(round int, objective string) []string {
	const most = 3
	own := map[string]bool{}
	for _, trial := range r.Trials {
		if trial.Round != round {
			continue
		}
		for _, stage := range stagesOf(trial, "exec") {
			for name := range stage.Artifact.Metrics {
				own[stage.Label+"."+name] = true
			}
		}
	}
	delete(own, objective)
	return slices.Sorted(maps.Keys(own))[:min(len(own), most)]
}

// rounds shows a table for each round that has begun.
func (r *Results) rounds(out *Table) {
	byRound := map[int][]ranking.Trial{}
	for _, trial := range r.status.Ranking() {
		byRound[trial.Round] = append(byRound[trial.Round], trial)
	}
	rounds := r.status.Plan.Rounds
	for i, round := range rounds {
		number := i + 1
		trials := byRound[number]
		if len(trials) == 0 {
			continue
		}
		if len(rounds) > 1 {
			out.Row(strings.TrimSpace(fmt.Sprintf("Round %d %s", number, round.Name)))
		}
		var shown []string
		if round.Objective != nil {
			objective := round.Objective.Metric
			shown = append([]string{objective}, r.commandMetrics(number, objective)...)
		} else {
			all := ranking.MetricNames(trials)
			shown = all[:min(len(all), 4)]
		}
		r.ranking(out, trials, shown)
		out.Row()
	}
}

func (r *Results) ranking(out *Table, trials []ranking.Trial, metrics []string) {
	params := ranking.ParamNames(trials)
	out.texts(slices.Concat([]string{"rank", "state"}, params, metrics, []string{""}))
	for _, trial := range trials[:min(len(trials), r.mostRows)] {
		cells := []string{cmp.Or(trial.RankText(), "-"), trial.State}
		for _, name := range params {
			cells = append(cells, trial.Settings[name])
		}
		for _, name := range metrics {
			cells = append(cells, metricCell(trial, name))
		}
		out.texts(append(cells, trial.Note))
	}
	if hidden := len(trials) - r.mostRows; hidden > 0 {
		out.Linef("and %d more: ldfpg results %s", hidden, r.ID)
	}
}

func metricCell(trial ranking.Trial, name string) string {
	cell := ""
	if value, ok := trial.Metrics[name]; ok {
		cell = fmt.Sprintf("%.4g", value)
	}
	if spread, ok := trial.Spread[name]; ok {
		cell += fmt.Sprintf(" ± %.2g", spread)
	}
	return cell
}
