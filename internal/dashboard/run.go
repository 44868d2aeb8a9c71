package dashboard

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

// runView is where a run stood at one moment. Pages share it, and must not change it.
type runView struct {
	store.Run
	Plan    *plan.Plan
	Status  plan.Status
	Stages  []plan.StageOutcome
	Trials  tally
	Params  []string // the swept ones
	Metrics []string
	byKey   map[string]plan.StageOutcome
}

func (d *dashboard) run(name string) (*runView, error) {
	watched, ok := d.watched.Get(name)
	if !ok {
		w := &watcher{dashboard: d, name: name}
		watched = &recent[*runView]{load: func() (*runView, error) { return w.look(d.background) }}
		d.watched.Add(name, watched)
	}
	return watched.get()
}

// A scan remembers the artifacts that it saw, and so misses that one was deleted.
const scanLife = 5 * time.Minute

// watcher follows one run. It keeps its scan, so that a look reads only the stages that had not ended.
type watcher struct {
	*dashboard
	name    string
	record  store.Run
	plan    *plan.Plan
	scan    *plan.Scan
	renewAt time.Time
}

func (w *watcher) look(ctx context.Context) (*runView, error) {
	run, err := w.Store.LoadRun(ctx, w.record.ID)
	// A new submission forgets the failures.
	if err != nil || !run.Submitted.Equal(w.record.Submitted) || time.Now().After(w.renewAt) {
		if run, err = w.Store.FindRun(ctx, w.name); err != nil {
			return nil, err
		}
		p, err := plan.Load(ctx, w.Store, run.Plan)
		if err != nil {
			return nil, err
		}
		w.record, w.plan, w.scan, w.renewAt = run, p, p.In(w.Store), time.Now().Add(scanLife)
	}
	run.State = w.State(ctx, run)
	status, err := w.scan.Status(ctx, run.ID, run.State == store.Running)
	if err != nil {
		return nil, err
	}
	v := &runView{Run: run, Plan: w.plan, Status: status, Stages: status.Stages(), Trials: tally{}, byKey: map[string]plan.StageOutcome{}}
	params, metrics := map[string]any{}, map[string]float64{}
	for _, t := range status.Trials {
		v.Trials[t.State]++
		maps.Copy(params, t.Params)
		maps.Copy(metrics, t.Metrics)
	}
	v.Trials[store.Pending] += status.Later
	v.Params, v.Metrics = slices.Sorted(maps.Keys(params)), slices.Sorted(maps.Keys(metrics))
	for _, stage := range v.Stages {
		v.byKey[stage.Key] = stage
	}
	return v, nil
}

// Seconds returns the time from the latest submission to the end, or to now. It is 0 if the end is not known.
func (v *runView) Seconds() float64 {
	if v.State == store.Running {
		return time.Since(v.Submitted).Seconds()
	}
	return max(0, v.Ended.Sub(v.Submitted).Seconds())
}
