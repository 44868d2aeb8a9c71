package dashboard

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// The states that each list can be narrowed to.
var (
	runStates   = []string{records.Running, records.Done, records.Failed, records.Cancelled, records.Interrupted}
	trialStates = []string{records.Done, records.Stopped, records.Failed, records.Running, records.Pending}
	stageStates = []string{records.Done, records.Failed, schedule.Skipped, records.Running, records.Pending}
)

func (d *dashboard) runs(r *http.Request) (any, error) {
	runs, err := d.allRuns.get()
	if err != nil {
		return nil, err
	}
	state := choose(r, "state", "State", runStates)
	runs = filter(runs, func(run engine.Run) bool { return state.allows(run.State) })
	runs = search(r, runs, func(run engine.Run) string {
		return ranking.Searchable(strings.Join([]string{run.ID, run.Name, run.Machine, run.Out}, " "))
	})
	return newTable(r, runs, state), nil
}

// rankingTable is some trials, with the metrics that get a column.
type rankingTable struct {
	Run     *runView
	Trials  []ranking.Trial
	Metrics []string
}

// rankingTable shows the trials' objectives, or the first metrics if they have none. It adds one more if that
// is named.
func (v *runView) rankingTable(trials []ranking.Trial, more string) rankingTable {
	var metrics []string
	add := func(metric string) {
		if metric != "" && !slices.Contains(metrics, metric) {
			metrics = append(metrics, metric)
		}
	}
	for _, trial := range trials {
		if objective := v.Plan.Rounds[trial.Round-1].Objective; objective != nil {
			add(objective.Metric)
		}
	}
	if metrics == nil {
		metrics = slices.Clone(first(v.Metrics, 3))
	}
	add(more)
	return rankingTable{Run: v, Trials: trials, Metrics: metrics}
}

type trialsPage struct {
	table[ranking.Trial]
	Ranking rankingTable
}

func trials(r *http.Request, v *runView) (any, error) {
	state := choose(r, "state", "State", trialStates)
	metric := choose(r, "metric", "Also show", v.Metrics)
	metric.Any = "no other metric"
	rows := filter(v.Ranking, func(trial ranking.Trial) bool { return state.allows(trial.State) })
	rows = search(r, rows, ranking.Trial.SearchText)
	shown := newTable(r, rows, state, metric)
	return trialsPage{table: shown, Ranking: v.rankingTable(shown.Rows, metric.Chosen)}, nil
}

type stagesPage struct {
	table[schedule.StageOutcome]
	// Trial is nil if the page has the stages of all trials.
	Trial *schedule.Outcome
}

func stages(r *http.Request, v *runView) (any, error) {
	rows := v.Stages
	trial := v.trialNumbered(r.FormValue("trial"))
	if trial != nil {
		rows = trial.Stages
	}
	label := choose(r, "step", "Step", v.Plan.Labels())
	state := choose(r, "state", "State", stageStates)
	rows = filter(rows, func(stage schedule.StageOutcome) bool {
		return state.allows(stage.State) && label.allows(stage.Label)
	})
	rows = search(r, rows, func(stage schedule.StageOutcome) string {
		return ranking.Searchable(stage.Stage.Name + " " + stage.Error)
	})
	return stagesPage{table: newTable(r, rows, label, state), Trial: trial}, nil
}

// trialNumbered returns nil if there is no such trial.
func (v *runView) trialNumbered(number string) *schedule.Outcome {
	for _, trial := range v.Status.Trials {
		if strconv.Itoa(trial.Number) == number {
			return trial
		}
	}
	return nil
}
