package spec

import (
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func withSweep(sweep string) string { return "extends: base\nsweep: " + sweep }

func roundOf(t *testing.T, sweep string) *Round {
	t.Helper()
	return mustLoad(t, withSweep(sweep)).Sweep[0]
}

func showPoint(point Point) string {
	var settings []string
	for _, override := range point {
		settings = append(settings, override.Target()+"="+override.Value.Text())
	}
	return strings.Join(settings, " ")
}

// showAxes returns a line for each axis, with a bar between its points.
func showAxes(axes ...Axis) []string {
	var lines []string
	for _, axis := range axes {
		var points []string
		for _, point := range axis {
			points = append(points, showPoint(point))
		}
		lines = append(lines, strings.Join(points, " | "))
	}
	return lines
}

func TestGridZipAndPointsGiveAxesInTheOrderWritten(t *testing.T) {
	round := roundOf(t, `
  points: [{a.p: 1, b.p: 2}, {a.p: 3}]
  grid: {a.x: [1, 2], a.y: 5}
  zip: [{a.u: [1, 2], b.u: [3, 4]}, {a.v: [6]}]
  exclude: {a.x: [1, 2], a.y: 5}`)
	checkSame(t, "axes", showAxes(round.Axes...), []string{
		"a.p=1 b.p=2 | a.p=3",
		"a.x=1 | a.x=2",
		"a.y=5",
		"a.u=1 b.u=3 | a.u=2 b.u=4",
		"a.v=6",
	})
	checkSame(t, "the exclusion", showAxes(round.Exclude[0]...), []string{"a.x=1 | a.x=2", "a.y=5"})
}

func TestSeedsAreAListOrTheirNumber(t *testing.T) {
	counted := roundOf(t, "{seeds: 3}").Seeds
	checkSame(t, "a number", showAxes(counted), []string{"*.seed=1 | *.seed=2 | *.seed=3"})
	checkBadInput(t, counted[2][0].Value.Errorf("wrong"), "spec.yaml:2:16: wrong")
	checkSame(t, "a list", showAxes(roundOf(t, "{seeds: [3]}").Seeds), []string{"*.seed=3"})
}

func TestARoundsSettingsAndTheirDefaults(t *testing.T) {
	type settings struct {
		Name, Until, Metric, Goal, Training, With, Method string
		Keep, Looks, Factor, Trials                       int
		MinNovelty                                        float64
		Seed                                              int64
	}
	read := func(sweep string) settings {
		r := roundOf(t, sweep)
		return settings{
			Name: r.Name, Until: r.Until.Text(), Keep: r.Keep,
			Metric: r.Objective.Metric.Text(), Goal: r.Objective.Goal, MinNovelty: r.Objective.MinNovelty,
			Training: r.Early.Label.Text(), Looks: r.Early.Looks, Factor: r.Early.Factor,
			With:   showPoint(r.Early.With),
			Method: r.Search.Method, Trials: r.Search.Trials, Seed: r.Search.Seed,
		}
	}
	checkSame(t, "defaults", read(`
  objective: b.loss
  early_stopping: {step: b}
  search: {trials: 5, space: {a.x: [1]}}`), settings{
		Keep:   1,
		Metric: "b.loss", Goal: "min", MinNovelty: 0.7,
		Training: "b", Looks: 3, Factor: 3,
		Method: "tpe", Trials: 5, Seed: 1,
	})
	checkSame(t, "all given", read(`
  name: wide
  until: a
  keep: 6
  objective: {metric: a.score, goal: max, min_novelty: 0}
  early_stopping: {step: a, rungs: 2, factor: 4, with: {b.n: 1}}
  search: {method: random, trials: 7, seed: 8, space: {a.x: [1]}}`), settings{
		Name: "wide", Until: "a", Keep: 6,
		Metric: "a.score", Goal: "max",
		Training: "a", Looks: 2, Factor: 4, With: "b.n=1",
		Method: "random", Trials: 7, Seed: 8,
	})
}

func TestASpaceHasRangesAndLists(t *testing.T) {
	space := roundOf(t, `
  search:
    trials: 1
    space: {a.x: {max: 1, min: 1e-3, log: true}, a.y: {min: -1, max: 1}, a.z: [u, v]}`).Search.Space
	var axes []Axis
	var ranges, logs []bool
	for _, dimension := range space {
		axes = append(axes, dimension.Options)
		ranges = append(ranges, dimension.Range)
		logs = append(logs, dimension.Log)
	}
	checkSame(t, "values", showAxes(axes...), []string{"a.x=1e-3 | a.x=1", "a.y=-1 | a.y=1", "a.z=u | a.z=v"})
	checkSame(t, "ranges", ranges, []bool{true, true, false})
	checkSame(t, "logarithmic", logs, []bool{true, false, false})
}

func TestASweepReplacesAnInheritedOneWhole(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "parent.yaml", withSweep("[{name: first, seeds: 2}, {name: second}]"))
	sweepOf := func(rest string) []*Round { return Must(load(t, dir, "extends: parent.yaml\n"+rest))(t).Sweep }

	Equal(t, "inherited rounds", len(sweepOf("")), 2)
	Equal(t, "rounds after null", len(sweepOf("sweep: null")), 0)
	own := sweepOf("sweep: {name: own}")
	Equal(t, "own rounds", len(own), 1)
	Equal(t, "seeds", len(own[0].Seeds), 0)
}

func TestAFaultySweepIsDropped(t *testing.T) {
	s, err := load(t, t.TempDir(), withSweep("[{seeds: 2}, {keep: 0}]"))
	checkBadInput(t, err, "keep must be at least 1")
	Equal(t, "rounds", len(s.Sweep), 0)
}

func TestFaultsOfASweep(t *testing.T) {
	const badRange = "a range needs numbers min and max, with min below max, and above 0 on a log scale"
	withRange := func(bounds string) string {
		return withSweep("{search: {trials: 2, space: {a.rate: {" + bounds + "}}}}")
	}
	checkRefusals(t,
		refuse(withSweep("{gird: {}}"), "spec.yaml:2:9", `did you mean "grid"?`),
		refuse(withSweep("{grid: [1]}"), "spec.yaml:2:15", "grid must be a mapping"),
		refuse(withSweep("{grid: {a.rate: []}}"), "spec.yaml:2:24", "a.rate has no values", "list some"),
		refuse(withSweep("{grid: {rate: [1]}}"), "spec.yaml:2:16", "write STEP.PARAM"),
		refuse(withSweep("{zip: {a.x: [1, 2], b.x: [1]}}"), "spec.yaml:2:28", "b.x has 1", "equally many"),
		refuse(withSweep("{points: []}"), "spec.yaml:2:17", "points is empty"),
		refuse(withSweep("{points: [1]}"), "spec.yaml:2:18", "a point must be a mapping"),
		refuse(withSweep("{exclude: [{a.x: []}]}"), "spec.yaml:2:25", "has no values"),
		refuse(withSweep("{seeds: []}"), "spec.yaml:2:16", "has no values"),
		refuse(withSweep("{seeds: 1001}"), "spec.yaml:2:16", "seeds must be", "1000"),
		refuse(withSweep("{objective: {goal: best}}"), "spec.yaml:2:27", "choose from min, max"),
		refuse(withSweep("{objective: {min_novelty: -1}}"), "spec.yaml:2:34", "at least 0"),
		refuse(withSweep("{search: {trials: 2}}"), "spec.yaml:2:17", "needs trials and a space"),
		refuse(withSweep("{search: {space: {a.x: 1}}}"), "spec.yaml:2:17", "needs trials and a space"),
		refuse(withSweep("{search: {method: bayes}}"), "spec.yaml:2:26", "choose from tpe, random"),
		refuse(withRange("min: 2, max: 1"), "spec.yaml:2:45", badRange),
		refuse(withRange("min: 1, max: 1"), badRange),
		refuse(withRange("min: 0, max: 1, log: true"), badRange),
		refuse(withRange("max: 1"), badRange),
		refuse(withRange("min: low, max: 1"), badRange),
		refuse(withRange("min: 0, max: 1, step: 1"), "choose from log, max, min"),
		refuse(withSweep("{early_stopping: {}}"), "spec.yaml:2:25", "add step"),
		refuse(withSweep("{early_stopping: {step: b, rungs: 1}}"), "spec.yaml:2:42", "rungs must be"),
		refuse(withSweep("{early_stopping: {step: b, factor: 1}}"), "spec.yaml:2:43", "factor must be"),
	)
}
