package schedule

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// fromTable computes b by looking up its rate. A rate that is not in the table fails.
func fromTable(table map[float64]metrics) computer {
	return func(stage *plan.Stage, params testParams) metrics {
		if stage.Label != "b" {
			return metrics{}
		}
		return table[params.Rate]
	}
}

func TestFailuresAndCopiesNeverWin(t *testing.T) {
	const sweep = `{grid: {b.rate: [1, 2, 3, 4]}, objective: b.loss}`
	s := newSimulation(t, t.TempDir(), fromTable(map[float64]metrics{
		2: {"loss": 0, "novelty": 0.1},
		3: {"other": 0},
		4: {"loss": 9, "novelty": 1},
	}))
	results := s.run(sweep)
	checkSame(t, "trials", ranking(results),
		[]string{"1 done b.rate=4", "0 done b.rate=2", "0 failed b.rate=1", "0 failed b.rate=3"})
	Mentions(t, results.Trials[2].Error, "b failed: diverged")
	Mentions(t, results.Trials[3].Error, "no metric b.loss", "b.other")

	copying := results.Trials[1]
	Equal(t, "the reason", copying.BarredBy.Reason, "copies its training frames")
	Mentions(t, string(plan.JSON(copying)),
		`"objective":{"metric":"b.loss","goal":"min","min_novelty":0.7}`, `"copies_training_frames":true`)

	s.run(sweep)
	Equal(t, "stages that a rerun computes", len(s.ended), 1)
}

func TestAGuardCanBeAboutAnyMetric(t *testing.T) {
	s := newSimulation(t, t.TempDir(), fromTable(map[float64]metrics{
		1: {"loss": 1, "yield": 4.9},
		2: {"loss": 2, "yield": 5},
		3: {"loss": 3, "held_out.yield": 0},
	}))
	guard := plan.Guard{Metric: "yield", Min: 5, Reason: "makes too little"}
	p := s.build(`[{grid: {b.rate: [1, 2, 3]}, objective: b.loss}, {}]`)
	objective := p.Rounds[0].Objective
	objective.Guards = append(objective.Guards, guard)
	s.submit(p)

	results := s.finish()
	checkSame(t, "the second round, and then the first", ranking(results),
		[]string{"0 done b.rate=2", "1 done b.rate=2", "2 done b.rate=3", "0 done b.rate=1"})
	checkSame(t, "the guard", results.Trials[3].BarredBy, &guard)
}

func TestTrialsWithResultsComeBeforeThoseWithout(t *testing.T) {
	s := newSimulation(t, t.TempDir(), fromTable(map[float64]metrics{2: {"loss": 1}}))
	s.submit(s.build(`{grid: {b.rate: [1, 2, 3, 4, 5]}, objective: b.loss}`))
	for range 3 { // These are a, and b at the first two rates.
		s.fillSlots()
		s.end(0)
	}
	checkSame(t, "trials", ranking(s.results()), []string{
		"1 done b.rate=2", "0 running b.rate=3", "0 pending b.rate=4", "0 pending b.rate=5", "0 failed b.rate=1",
	})
}

func TestOnlyAFullyTrainedTrialOfTheLastRoundIsTheBest(t *testing.T) {
	for _, sweep := range []string{
		`{grid: {b.rate: [3, 1, 2]}, objective: b.loss, early_stopping: {step: b}}`,
		`{points: [{}], objective: b.loss, early_stopping: {step: b}}`,
		`[{grid: {b.rate: [1, 2]}, objective: b.loss}, {grid: {b.steps: [7]}, objective: b.loss}]`,
	} {
		s := newSimulation(t, t.TempDir(), byRate)
		s.pick = func(int) int {
			soFar := s.results()
			if soFar.Best() != nil || soFar.BestStage("b") != nil {
				t.Errorf("%s has a best trial before its last stage has ended", sweep)
			}
			return 0
		}
		best := s.run(sweep).BestStage("b")
		checkSame(t, "the look of the best at the end", best.Stage.Position.Look, plan.Look{})
	}
}

func TestWithoutAWinnerOnlyAStageThatAllTrialsShareHasAName(t *testing.T) {
	check := func(sweep string, compute computer) {
		t.Helper()
		results := newSimulation(t, t.TempDir(), compute).run(sweep)
		Equal(t, sweep+" has a best trial", results.Best() != nil, false)
		Equal(t, sweep+" has a best b", results.BestStage("b") != nil, false)
		Equal(t, sweep+" has a best a", results.BestStage("a") != nil, true)
	}
	failsWhenWhole := func(stage *plan.Stage, params testParams) metrics {
		if stage.Label == "b" && stage.Whole == nil {
			return nil
		}
		return byRate(stage, params)
	}
	copies := func(*plan.Stage, testParams) metrics { return metrics{"loss": 1, "novelty": 0} }
	check(`{grid: {b.rate: [3, 1, 2]}, objective: b.loss, early_stopping: {step: b}}`, failsWhenWhole)
	check(`{grid: {b.rate: [1, 2]}, objective: b.loss}`, copies)
	check(`{grid: {b.rate: [1, 2]}}`, byRate)

	alone := newSimulation(t, t.TempDir(), byRate).run(`{until: a}`)
	Equal(t, "a trial that is alone is the best", alone.Best() != nil, true)
}
