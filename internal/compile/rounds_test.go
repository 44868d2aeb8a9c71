package compile

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func withSweep(sweep string) string { return "extends: base\nsweep: " + sweep }

func TestARoundRunsWhatItsObjectiveNeeds(t *testing.T) {
	p := mustBuild(t, t.TempDir(), withSweep("[{objective: a.x}, {objective: a.x, until: b}, {objective: a.x}]"))
	checkSame(t, "before the last", p.Rounds[0].Labels, []string{"a"})
	checkSame(t, "with until", p.Rounds[1].Labels, []string{"a", "b"})
	checkSame(t, "the last", p.Rounds[2].Labels, []string{"a", "b"})
}

func TestTheObjectiveGetsItsGuardAndItsDefault(t *testing.T) {
	options := withSteps(step.Define(step.Info{Name: "score"}, struct{}{}, nothing))
	objectiveOf := func(uses, sweep string) *plan.Objective {
		text := withSweep(sweep) + "\nsteps: {score: {uses: " + uses + "}}"
		return buildStored(t, options, t.TempDir(), text).Rounds[0].Objective
	}
	guards := func(minNovelty float64) []plan.Guard {
		return []plan.Guard{{Metric: "novelty", Min: minNovelty, Reason: "copies its training frames"}}
	}
	checkSame(t, "by default", objectiveOf("score", "{}"),
		&plan.Objective{Metric: "score.held_out.jsd_sc_each", Goal: "min", Guards: guards(0.7)})
	checkSame(t, "as given", objectiveOf("score", "{objective: {metric: b.x, goal: max, min_novelty: 0.2}}"),
		&plan.Objective{Metric: "b.x", Goal: "max", Guards: guards(0.2)})
	checkSame(t, "when score is another step", objectiveOf("any", "{}"), nil)
	checkSame(t, "when score does not run", objectiveOf("score", "{until: b}"), nil)
}

func TestARangeIsWholeIfItsParameterIs(t *testing.T) {
	p := mustBuild(t, t.TempDir(), withSweep(`
  search:
    method: random
    trials: 1
    space:
      b.steps: {min: 1e1, max: 1e2}
      b.rate: {min: 1, max: 2, log: true}
      b.extra.whole: {min: 1, max: 2}
      b.extra.real: {min: 1, max: 2.0}
      b.kind: [linear, cosine]`))
	checkSame(t, "space", p.Rounds[0].Search.Space, []plan.Dimension{
		{Low: 10, High: 100, Whole: true},
		{Low: 1, High: 2, Log: true},
		{Low: 1, High: 2, Whole: true},
		{Low: 1, High: 2},
		{Options: 2},
	})
}

func TestFaultsOfASweepNameThePlaceAndTheRemedy(t *testing.T) {
	check := func(sweep, want string) {
		t.Helper()
		checkRefused(t, withSweep(sweep), "spec.yaml:2:", want)
	}
	check("{grid: {a.rate: [1]}, points: [{a.rate: 2}]}", "also set by another axis")
	check("{grid: {a.rate: [1]}, exclude: {a.rate: 1}}", "every point is excluded")
	check("{grid: {a.rate: [1]}, exclude: {b.rate: 1}}", "excludes nothing")
	check("{until: c}", `no step "c"`)
	check("{objective: c.loss}", "STEP.NAME")
	check("{objective: b.loss, until: a}", "of a step that this sweep runs")
	check("[{until: a}, {}]", "must rank its trials")
	check("{early_stopping: {step: b}}", "must rank its trials")
	check("{search: {trials: 2, space: {a.rate: [1]}}}", "must rank its trials")
	check("{objective: b.x, early_stopping: {step: a}}", "cannot be stopped early")
	check("{objective: a.x, early_stopping: {step: b}}", "cannot be stopped early")
	check("{objective: b.x, early_stopping: {step: b, with: {a.rate: 2}}}", "only steps after b")

	_, err := build(t, t.TempDir(), withSweep("{grid: {a.rate: [1]}}"), "a.rate=2")
	checkBadInput(t, err, "spec.yaml:2:16", "also set by another axis or a flag")
}

func TestAnExclusionThatCouldNeverMatchIsRefused(t *testing.T) {
	const (
		search = "search: {method: random, trials: 2, space: {b.kind: [linear, cosine]}}"
		remedy = "remove the value from the search or the seeds"
	)
	checkRefused(t, withSweep("{exclude: {b.kind: cosine}, "+search+"}"), "spec.yaml:2:19", remedy)
	checkRefused(t, withSweep("{exclude: {'*.seed': 2}, seeds: 3}"), "spec.yaml:2:19", remedy)

	const first = "[{objective: b.x, grid: {a.rate: [1, 2]}, seeds: 2}, "
	checkRefused(t, withSweep(first+"{exclude: {b.kind: cosine}, "+search+"}]"), remedy)
	checkRefused(t, withSweep(first+"{exclude: {'*.seed': 2}}]"), remedy)
	checkRefused(t, withSweep(first+"{exclude: {b.rate: 2}}]"), "b.rate is not swept")

	// The next round does see what a search has drawn.
	mustBuild(t, t.TempDir(), withSweep("[{objective: b.x, "+search+"}, "+
		"{grid: {b.rate: [1, 2]}, exclude: {b.kind: cosine, b.rate: 1}}]"))
}

func TestARangeOfTextIsRefused(t *testing.T) {
	type params struct {
		Note string `json:"note"`
	}
	options := withSteps(step.Define(step.Info{Name: "noted"}, params{}, nothing))
	_, err := buildWith(t, options, t.TempDir(), `steps: {a: {uses: noted}}
sweep: {search: {method: random, trials: 2, space: {a.note: {min: 1, max: 2}}}}`)
	checkBadInput(t, err, "spec.yaml:2:53", "a.note is not a number", "list its values")
}

func TestTrialsAreCountedOverSeedsAndRounds(t *testing.T) {
	search := "{search: {method: random, trials: 100001, space: {a.rate: [1]}}}"
	checkRefused(t, withSweep(search), "100001 trials", "limit is 100000")
	checkRefused(t, withSweep("{seeds: 1000, grid: {b.steps: "+countTo(101)+"}}"), "101000 trials")

	twoRounds := func(keep string) string {
		first := "{objective: a.x, keep: " + keep + ", grid: {a.steps: " + countTo(100) + "}}"
		return withSweep("[" + first + ", {seeds: 1000}]")
	}
	checkRefused(t, twoRounds("100"), "100100 trials")
	Equal(t, "later trials", trialsOf(t, mustBuild(t, t.TempDir(), twoRounds("99"))).Later, 99)
}
