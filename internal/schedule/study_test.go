package schedule

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func searchSweep(method string, trials, seed int) string {
	return fmt.Sprintf(`
  objective: b.loss
  search:
    method: %s
    trials: %d
    seed: %d
    space:
      b.rate: {min: 1e-9, max: 1e3, log: true}
      b.steps: {min: 1, max: 3}
      b.kind: [linear, cosine]`, method, trials, seed)
}

// miss is by how many powers of ten a rate misses 0.001.
func miss(params testParams) float64 { return math.Abs(math.Log10(params.Rate) + 3) }

func byMiss(_ *plan.Stage, params testParams) metrics { return metrics{"loss": miss(params)} }

func TestSearchesStayInRangeAndTPEClosesIn(t *testing.T) {
	within := func(value, low, high float64) bool { return low <= value && value <= high }
	lateMisses := map[string]float64{}
	for _, method := range []string{"tpe", "random"} {
		sweep := searchSweep(method, 80, 1)
		s := newSimulation(t, t.TempDir(), byMiss)
		first := ranking(s.run(sweep))
		Equal(t, "trials", len(first), 80)
		for i, stage := range s.ended[1:] { // The first is a.
			params := s.paramsOf(stage)
			Equal(t, "the rate is in range", within(params.Rate, 1e-9, 1e3), true)
			Equal(t, "the steps are in range", within(float64(params.Steps), 1, 3), true)
			if i >= 30 {
				lateMisses[method] += miss(params)
			}
		}
		checkSame(t, "a rerun", ranking(s.run(sweep)), first)
		Equal(t, "stages that it runs", len(s.ended), 0)
	}
	if lateMisses["tpe"] > 0.75*lateMisses["random"] {
		t.Errorf("late trials miss by %.1f with TPE and %.1f at random", lateMisses["tpe"], lateMisses["random"])
	}
}

func TestARandomSearchFollowsFromItsSeedInAnyStore(t *testing.T) {
	run := func(seed, slots int) []string {
		s := newSimulation(t, t.TempDir(), byMiss)
		s.slots = slots
		return ranking(s.run(searchSweep("random", 12, seed)))
	}
	first := run(1, 1)
	checkSame(t, "the same seed", run(1, 4), first)
	Equal(t, "another seed gives the same", slices.Equal(run(2, 1), first), false)
}

func TestALongerSearchGoesOnFromAShorterOne(t *testing.T) {
	for _, method := range []string{"tpe", "random"} {
		s := newSimulation(t, t.TempDir(), byMiss)
		shorter := s.run(searchSweep(method, 12, 1)).ByNumber()
		longer := s.run(searchSweep(method, 15, 1)).ByNumber()
		Equal(t, "trials", len(longer), 15)
		for i, trial := range shorter {
			checkSame(t, fmt.Sprint(method, " trial ", i+1), longer[i].Params, trial.Params)
		}
	}
}

func TestTPEProposesNoTrialThatCannotStart(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byMiss)
	s.submit(s.build(searchSweep("tpe", 20, 1)))
	s.fillSlots() // All trials wait for a, so one slot stays free.
	Equal(t, "trials at the start", len(s.results().Trials), 8)
	Equal(t, "later trials", s.results().Later, 12)

	for len(s.ended) < 1+10 {
		s.end(0)
		s.fillSlots()
	}
	Equal(t, "trials once ten have ended", len(s.results().Trials), 10+s.slots)
}

func TestTPEGoesOnAtRandomWhileItHasNothingToLearnFrom(t *testing.T) {
	copies := func(*plan.Stage, testParams) metrics { return metrics{"loss": 1, "novelty": 0} }
	for name, compute := range map[string]computer{"failures": fromTable(nil), "copies": copies} {
		run := func(method string) []string {
			return ranking(newSimulation(t, t.TempDir(), compute).run(searchSweep(method, 12, 1)))
		}
		checkSame(t, name, run("tpe"), run("random"))
	}
}

func TestTPELearnsWhichOptionIsBest(t *testing.T) {
	const options, best = 5, 3.0
	sampler := plan.Sampler{Method: "tpe", Seed: 1, Space: []plan.Dimension{{Options: options}}}
	var seen []observation
	for i := range 40 {
		option := float64(i % options)
		loss := 1.0
		if option == best {
			loss = 0
		}
		seen = append(seen, observation{drawn: []float64{option}, loss: loss})
	}
	hits := 0
	for n := range 100 {
		if Must(propose(sampler, n, seen))(t)[0] == best {
			hits++
		}
	}
	if hits < 60 {
		t.Errorf("%d of 100 proposals have the best option, where chance gives 20", hits)
	}
}
