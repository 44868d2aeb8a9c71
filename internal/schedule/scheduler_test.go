package schedule

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAxesMultiplyAndShareTheirStages(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	results := s.run(`
  grid: {b.rate: [2, 1, 1.0]}
  zip: {a.rate: [5, 6], a.kind: [linear, cosine]}
  points: [{b.steps: 1}, {b.epochs: 1}]
  exclude: [{a.kind: cosine, b.rate: 1e0}, {b.epochs: [1, 2], a.rate: 5}]
  objective: b.loss`)
	checkSame(t, "trials", ranking(results), []string{
		"1 done a.kind=linear a.rate=5 b.rate=1 b.steps=1",
		"2 done a.kind=linear a.rate=5 b.rate=2 b.steps=1",
		"3 done a.kind=cosine a.rate=6 b.rate=2 b.steps=1",
		"4 done a.kind=cosine a.rate=6 b.epochs=1 b.rate=2",
	})
	Equal(t, "stages run", len(s.ended), 2+4)

	s.run(`{grid: {a.rate: 5, b.steps: 1, b.rate: [1, 2, 3]}}`)
	Equal(t, "stages run for one more value", len(s.ended), 1)
}

func TestEarlierTrialsStartFirst(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	s.slots = 1
	s.run(`{grid: {a.rate: [2, 1]}}`)
	checkSame(t, "order", namesOf(s.ended),
		[]string{"a [a.rate=2]", "b [a.rate=2]", "a [a.rate=1]", "b [a.rate=1]"})
}

func TestSeedsGiveAMeanAndASpread(t *testing.T) {
	s := newSimulation(t, t.TempDir(), func(stage *plan.Stage, params testParams) metrics {
		computed := byRate(stage, params)
		computed["huge"] = 1e300 * float64(params.Seed)
		if params.Seed == 1 {
			computed["rare"] = 1
		}
		return computed
	})
	best := s.run(`{grid: {b.rate: [1, 5]}, seeds: 3, objective: {metric: b.loss, goal: max}}`).Best()
	Equal(t, "mean", best.Metrics["b.loss"], 7)
	Equal(t, "spread", best.Spread["b.loss"], 1)

	_, hasRare := best.Metrics["b.rare"]
	Equal(t, "has a metric that some seeds lack", hasRare, false)
	_, hasHuge := best.Spread["b.huge"]
	Equal(t, "has a spread that overflows", hasHuge, false)
}

func TestAFailureSkipsWhatNeedsItAndStopsNoOtherTrial(t *testing.T) {
	s := newSimulation(t, t.TempDir(), func(stage *plan.Stage, params testParams) metrics {
		if stage.Label == "a" && params.Rate == 1 {
			return nil
		}
		return byRate(stage, params)
	})
	results := s.run(`{grid: {a.rate: [1, 2]}}`)
	checkSame(t, "trials", ranking(results), []string{"0 done a.rate=2", "0 failed a.rate=1"})
	Equal(t, "ending", results.Ending(), records.Failed)

	failedTrial := results.Trials[1]
	Equal(t, "the stage's error", failedTrial.Stage("a").Error, "diverged")
	Equal(t, "the stage after it", failedTrial.Stage("b").State, Skipped)
}

func TestTheBestOfOneRoundGoIntoTheNext(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	s.submit(s.build(`
  - {grid: {a.rate: [3, 1, 2, 4]}, objective: a.loss, keep: 2}
  - {grid: {b.rate: [8, 7]}, objective: b.loss}`))
	Equal(t, "later trials at the start", s.results().Later, 2*2)

	results := s.finish()
	checkSame(t, "the last round", ranking(results)[:4], []string{
		"1 done a.rate=1 b.rate=7",
		"2 done a.rate=2 b.rate=7",
		"3 done a.rate=1 b.rate=8",
		"4 done a.rate=2 b.rate=8",
	})
	Equal(t, "stages run", len(s.ended), 4+4)
	Equal(t, "later trials at the end", results.Later, 0)
	Equal(t, "ending", results.Ending(), records.Done)
}

func TestARoundWithoutAWinnerEndsTheSweep(t *testing.T) {
	s := newSimulation(t, t.TempDir(), func(*plan.Stage, testParams) metrics { return nil })
	results := s.run(`[{grid: {a.rate: [1, 2]}, objective: a.loss}, {grid: {b.rate: [8, 7]}}]`)
	checkSame(t, "trials", ranking(results), []string{"0 failed a.rate=1", "0 failed a.rate=2"})
}
