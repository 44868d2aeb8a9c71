package plan

import (
	"context"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// watch runs a sweep, and passes its results to check before each stage ends.
func watch(t *testing.T, sweep string, metrics func(*Stage, testParams) map[string]float64, check func(*Results)) *Results {
	s := newSimulation(t, t.TempDir(), metrics)
	p := Must(build(t, t.TempDir(), "extends: base\nsweep: "+sweep))(t)
	s.pick = func(int) int {
		check(Must(p.In(s.store).Results(context.Background(), nil))(t))
		return 0
	}
	return s.run(sweep)
}

func TestOnlyAFullyTrainedTrialOfTheLastRoundIsTheBest(t *testing.T) {
	for _, sweep := range []string{
		`{grid: {b.rate: [3, 1, 2]}, objective: b.loss, early_stopping: {step: b}}`,
		`{points: [{}], objective: b.loss, early_stopping: {step: b}}`,
		`[{grid: {b.rate: [1, 2]}, objective: b.loss}, {grid: {b.steps: [7]}, objective: b.loss}]`,
	} {
		end := watch(t, sweep, byRate, func(r *Results) {
			Equal(t, sweep+": the best before the last stage has ended", []any{r.Best(), r.BestStage("b")}, []any{(*Outcome)(nil), (*StageOutcome)(nil)})
		})
		Equal(t, "its share at the end", end.BestStage("b").Stage.Ticket.Share, 0)
	}
}

func TestWithoutAWinnerOnlyAStageThatAllTrialsShareHasAName(t *testing.T) {
	failsWhenWhole := func(s *Stage, p testParams) map[string]float64 {
		if s.Label == "b" && s.Whole == nil {
			return nil
		}
		return byRate(s, p)
	}
	copies := func(*Stage, testParams) map[string]float64 { return map[string]float64{"loss": 1, "novelty": 0} }
	for sweep, metrics := range map[string]func(*Stage, testParams) map[string]float64{
		`{grid: {b.rate: [3, 1, 2]}, objective: b.loss, early_stopping: {step: b}}`: failsWhenWhole,
		`{grid: {b.rate: [1, 2]}, objective: b.loss}`:                               copies,
		`{grid: {b.rate: [1, 2]}}`:                                                  byRate,
	} {
		r := newSimulation(t, t.TempDir(), metrics).run(sweep)
		Equal(t, sweep, []bool{r.Best() != nil, r.BestStage("b") != nil, r.BestStage("a") != nil}, []bool{false, false, true})
	}
	Equal(t, "a trial that is alone", newSimulation(t, t.TempDir(), byRate).run(`{until: a}`).Best() != nil, true)
}
