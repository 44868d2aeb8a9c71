package plan

import (
	"math"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func addAxis(p *Plan, param string, values ...any) Axis {
	var axis Axis
	for _, index := range addPatches(p, "b", param, values...) {
		axis = append(axis, []int{index})
	}
	return axis
}

func describePoints(p *Plan, r *Round, kept ...Trial) []string {
	var lines []string
	for _, point := range p.Points(r, kept) {
		lines = append(lines, Describe(p.Params(point)))
	}
	return lines
}

func TestTheLastAxisChangesFastest(t *testing.T) {
	p := diamond()
	earlier := addPatches(p, "a", "w", "u", "v")
	kept := []Trial{{Choices: choicesOf(earlier[1:])}, {Choices: choicesOf(earlier[:1])}}
	round := &Round{Axes: []Axis{addAxis(p, "x", 1, 2), addAxis(p, "y", 3, 4, 5)}}

	checkSame(t, "points", describePoints(p, round, kept...), []string{
		"a.w=v b.x=1 b.y=3", "a.w=v b.x=1 b.y=4", "a.w=v b.x=1 b.y=5",
		"a.w=v b.x=2 b.y=3", "a.w=v b.x=2 b.y=4", "a.w=v b.x=2 b.y=5",
		"a.w=u b.x=1 b.y=3", "a.w=u b.x=1 b.y=4", "a.w=u b.x=1 b.y=5",
		"a.w=u b.x=2 b.y=3", "a.w=u b.x=2 b.y=4", "a.w=u b.x=2 b.y=5",
	})
	checkSame(t, "without axes", describePoints(p, &Round{}, kept...), []string{"a.w=v", "a.w=u"})
	checkSame(t, "after a round that kept nothing", describePoints(p, round), nil)
}

func TestExcludedAndRepeatedPointsAreLeftOut(t *testing.T) {
	p := diamond()
	round := &Round{
		Axes: []Axis{addAxis(p, "x", 1, 2, 1), addAxis(p, "y", 3, 4, 5)},
		Exclude: []Exclusion{
			{addPatches(p, "b", "x", 1), addPatches(p, "b", "y", 3, 5)},
			{addPatches(p, "b", "x", 2), addPatches(p, "b", "unswept", 1)},
			{},
		},
	}
	checkSame(t, "points", describePoints(p, round, Trial{}),
		[]string{"b.x=1 b.y=4", "b.x=2 b.y=3", "b.x=2 b.y=4", "b.x=2 b.y=5"})
}

func TestPassesShareWhatSeedsAndLooksDoNotTouch(t *testing.T) {
	p := diamond()
	round := &Round{
		Labels: p.Labels(),
		Seeds:  addPatches(p, "b", "seed", 1, 2),
		Early: &EarlyStopping{
			Looks:   3,
			Factor:  2,
			Label:   "b",
			Labels:  []string{"a", "b", "c"},
			Patches: addPatches(p, "c", "samples", 10),
		},
	}
	graph := p.Graph()
	names := func(look int) [][]string {
		var passes [][]string
		for _, pass := range graph.Passes(round, Trial{}, look) {
			var stages []string
			for _, stage := range pass {
				stages = append(stages, stage.Name)
			}
			passes = append(passes, stages)
		}
		return passes
	}
	checkSame(t, "the first look", names(0), [][]string{
		{"a", "b [b.seed=1] at 25%", "c [c.samples=10]"},
		{"a", "b [b.seed=2] at 25%", "c [c.samples=10]"},
	})
	checkSame(t, "the last look", names(2), [][]string{
		{"a", "b [b.seed=1]", "c", "d [b.seed=1]"},
		{"a", "b [b.seed=2]", "c", "d [b.seed=2]"},
	})
	Equal(t, "distinct stages", len(graph.Stages), 1+4+2+2)
}

func drawAll(t *testing.T, sampler Sampler, trials int) [][]float64 {
	var all [][]float64
	for n := range trials {
		all = append(all, Must(sampler.Draw(n))(t))
	}
	return all
}

func TestDrawsFollowFromTheSeedAlone(t *testing.T) {
	sampler := Sampler{Method: "random", Seed: 3, Space: []Dimension{
		{Low: -2, High: 90, Whole: true},
		{Low: 1e-3, High: 1, Log: true},
		{Options: 2},
	}}
	// Stores hold results under keys made from these values, so they must stay what they are.
	first := drawAll(t, sampler, 3)
	checkSame(t, "the first trials", first, [][]float64{{81, 0.002573, 1}, {40, 0.07121, 0}, {89, 0.001031, 1}})
	checkSame(t, "one trial by itself", Must(sampler.Draw(2))(t), first[2])

	sampler.Seed++
	for n, drawn := range drawAll(t, sampler, 3) {
		if drawn[1] == first[n][1] {
			t.Errorf("trial %d has %v with both seeds", n, drawn[1])
		}
	}
}

func TestDrawsCoverTheirDimensionsEvenly(t *testing.T) {
	const trials = 3000
	// Each dimension comes with a function that says in which third of it a value lies, from 0 to 2.
	thirds := map[Dimension]func(value float64) float64{
		{Options: 3}:                    func(v float64) float64 { return v },
		{Low: -1, High: 1, Whole: true}: func(v float64) float64 { return v + 1 },
		{Low: 10, High: 40}:             func(v float64) float64 { return math.Ceil(v/10) - 2 },
		{Low: 1e-3, High: 1, Log: true}: func(v float64) float64 { return math.Ceil(math.Log10(v)) + 2 },
	}
	for dimension, thirdOf := range thirds {
		counts := map[float64]int{}
		for _, drawn := range drawAll(t, Sampler{Seed: 1, Space: []Dimension{dimension}}, trials) {
			counts[thirdOf(drawn[0])]++
		}
		// A count has a standard deviation of 26.
		got := []int{counts[0], counts[1], counts[2]}
		Tolerance{Abs: 100}.Check(t, string(JSON(dimension)), got, []int{1000, 1000, 1000})
	}
}

func TestRoundGivesShortValuesWithinTheRange(t *testing.T) {
	check := func(d Dimension, value float64, want string) {
		t.Helper()
		Equal(t, string(JSON(d)), Show(d.Round(value)), want)
	}
	check(Dimension{Low: 0, High: 1}, 0.123456, "0.1235")
	check(Dimension{Low: 0, High: 0.12346}, 0.123459, "0.12346")
	check(Dimension{Low: 300, High: 301}, 300.123456, "300.123")
	check(Dimension{Low: -1, High: 1, Whole: true}, -0.3, "0")
}

func TestOnlyTheTrialsThatNeedNoResultsComeFirst(t *testing.T) {
	p := diamond()
	point := Point(choicesOf(addPatches(p, "a", "w", "u")))
	search := &Search{
		Sampler: Sampler{Seed: 1, Space: []Dimension{{Low: 1, High: 9}, {Options: 2}}},
		Trials:  20,
		Patches: [][]int{addPatches(p, "b", "rate", 1, 9), addPatches(p, "b", "kind", "linear", "cosine")},
	}
	round := &Round{Search: search}
	p.Rounds = []*Round{round}
	for method, want := range map[string]int{"random": 20, "tpe": 8} {
		search.Method = method
		Equal(t, method, len(Must(round.FirstTrials(point))(t)), want)
		Equal(t, method+" is adaptive", p.Adaptive(), method == "tpe")
	}
	trial := search.Trial(point, []float64{2.5, 1})
	Equal(t, "a trial", Describe(p.Params(trial.Choices)), "a.w=u b.kind=cosine b.rate=2.5")
}
