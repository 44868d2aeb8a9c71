package dashboard

import (
	"time"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// runView is where a run stood at one moment. Pages share it, and must not change it.
type runView struct {
	engine.Run
	Plan   *plan.Plan
	Status *engine.Status
	// Ranking has the trials of Status as people see them, and Trials counts them.
	Ranking []ranking.Trial
	Trials  tally
	// Params and Metrics are the names that any trial has.
	Params  []string
	Metrics []string

	Stages []schedule.StageOutcome
	byKey  map[string]schedule.StageOutcome
}

// run returns a recent view of the run with an ID or a name.
func (d *dashboard) run(name string) (*runView, error) {
	watched, ok := d.watched.Get(name)
	if !ok {
		watcher := d.engine.Watch(name)
		watched = &recent[*runView]{load: func() (*runView, error) {
			status, err := watcher.Status(d.background)
			if err != nil {
				return nil, err
			}
			return newRunView(status), nil
		}}
		d.watched.Add(name, watched)
	}
	return watched.get()
}

func newRunView(status *engine.Status) *runView {
	trials := status.Ranking()
	v := &runView{
		Run:     status.Run,
		Plan:    status.Plan,
		Status:  status,
		Ranking: trials,
		Trials:  tally{records.Pending: status.Later},
		Params:  ranking.ParamNames(trials),
		Metrics: ranking.MetricNames(trials),
		Stages:  status.Stages(),
		byKey:   map[string]schedule.StageOutcome{},
	}
	for _, trial := range trials {
		v.Trials[trial.State]++
	}
	for _, stage := range v.Stages {
		v.byKey[stage.Key] = stage
	}
	return v
}

// Seconds returns the time from the latest submission to the end, or to now. It is 0 if the end is not known.
func (v *runView) Seconds() float64 {
	if v.State == records.Running {
		return time.Since(v.Submitted).Seconds()
	}
	return max(0, v.Ended.Sub(v.Submitted).Seconds())
}
