package schedule

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// race is a sweep with early stopping, in which each look puts the trials in an order of its own.
// A trial is known by its value of b.steps.
type race struct {
	trials []int
	factor int
	// orders has, for each look, all trials from best to worst.
	orders [][]int
	// failsAt has the look at which a trial fails, if it does.
	failsAt map[int]int
}

func drawRace(t *rapid.T) race {
	r := race{factor: rapid.IntRange(2, 3).Draw(t, "factor")}
	for i := range rapid.SampledFrom([]int{9, 10, 6, 5, 1}).Draw(t, "trials") {
		r.trials = append(r.trials, i+1)
	}
	for range rapid.IntRange(2, 3).Draw(t, "looks") {
		r.orders = append(r.orders, rapid.Permutation(r.trials).Draw(t, "order"))
	}
	anyLook := rapid.IntRange(0, len(r.orders)-1)
	r.failsAt = rapid.MapOfN(rapid.SampledFrom(r.trials), anyLook, 0, 1).Draw(t, "failures")
	return r
}

func (r race) sweep() string {
	const format = `{grid: {b.steps: %s}, objective: b.loss, early_stopping: {step: b, rungs: %d, factor: %d}}`
	return fmt.Sprintf(format, plan.JSON(r.trials), len(r.orders), r.factor)
}

// lookWith returns the number of the look that has a share. A share of 0 is the full length.
func (r race) lookWith(share float64) int {
	last := len(r.orders) - 1
	if share == 0 {
		return last
	}
	looksLeft := -math.Log(share) / math.Log(float64(r.factor))
	return last - int(math.Round(looksLeft))
}

func (r race) fails(trial, look int) bool {
	at, ok := r.failsAt[trial]
	return ok && at == look
}

func (r race) compute(stage *plan.Stage, params testParams) metrics {
	if stage.Label != "b" {
		return metrics{}
	}
	look := r.lookWith(stage.Position.Share)
	if r.fails(params.Steps, look) {
		return nil
	}
	place := slices.Index(r.orders[look], params.Steps)
	return metrics{"loss": float64(place)}
}

// fate is how a trial ended, and at which look.
type fate struct {
	Trial, Look int
	State       string
}

// fates holds the race by the manual's rule, one whole look after the other: of those that finish
// a look, the best one in factor go on, and at least one. It returns the trials in their ranking.
func (r race) fates() []fate {
	var finishers, failures []fate
	entrants := r.trials
	for look, order := range r.orders {
		var finished []int
		for _, trial := range order {
			switch {
			case !slices.Contains(entrants, trial):
			case r.fails(trial, look):
				failures = append(failures, fate{Trial: trial, Look: look, State: records.Failed})
			default:
				finished = append(finished, trial)
			}
		}

		state := records.Done
		goOn := 0
		if look < len(r.orders)-1 && len(finished) > 0 {
			state = records.Stopped
			goOn = max(1, len(finished)/r.factor)
		}
		entrants = finished[:goOn]
		var ended []fate
		for _, trial := range finished[goOn:] {
			ended = append(ended, fate{Trial: trial, Look: look, State: state})
		}
		finishers = append(ended, finishers...)
	}
	return append(finishers, failures...)
}

func TestEarlyStoppingEndsAsIfAllHadWaited(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		r := drawRace(t)
		s := newSimulation(t, root, r.compute)
		s.slots = rapid.IntRange(1, 5).Draw(t, "slots")
		s.pick = func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "next to end") }

		var got []fate
		for _, trial := range s.run(r.sweep()).Trials {
			got = append(got, fate{Trial: trial.Number, Look: r.lookWith(trial.Share), State: trial.State})
		}
		want := r.fates()
		checkSame(t, "the ranking", got, want)

		// A single slot never stands idle, so no trial goes on in vain.
		if s.slots == 1 {
			needed := 1 // for a
			for _, f := range want {
				needed += f.Look + 1
			}
			Equal(t, "stages run", len(s.ended), needed)
		}
	})
}

func TestAStoppedTrialShowsItsShare(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	results := s.run(`{grid: {b.rate: [9, 8, 7, 6, 5, 4, 3, 2, 1]}, objective: b.loss, early_stopping: {step: b}}`)
	checkSame(t, "the best", ranking(results)[:4],
		[]string{"1 done b.rate=1", "0 stopped b.rate=2", "0 stopped b.rate=3", "0 stopped b.rate=4"})
	shares := []float64{results.Trials[0].Share, results.Trials[2].Share, results.Trials[3].Share}
	Tolerance{Abs: 1e-9}.Check(t, "shares", shares, []float64{0, 1.0 / 3, 1.0 / 9})
}

func TestAnIdleSlotTakesTheBestSoFarFurther(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	s.submit(s.build(`
  grid: {b.rate: [1, 3, 2]}
  objective: b.loss
  early_stopping: {step: b, rungs: 2, factor: 2}`))
	s.slots = 3
	s.fillSlots()
	s.end(0) // This is a.
	s.fillSlots()

	// The best trial is slow to have its first look.
	s.end(1)
	s.fillSlots()
	checkSame(t, "after one look", namesOf(s.running), []string{"b [b.rate=1] at 50%", "b [b.rate=2] at 50%"})
	s.end(1)
	s.fillSlots()
	checkSame(t, "after two", namesOf(s.running), []string{"b [b.rate=1] at 50%", "b [b.rate=2]"})
	Equal(t, "stopped while a look is under way", s.results().Count(records.Stopped), 0)

	checkSame(t, "the end", ranking(s.finish()),
		[]string{"1 done b.rate=1", "0 stopped b.rate=2", "0 stopped b.rate=3"})
}

func TestABarredTrialDoesNotGoOn(t *testing.T) {
	s := newSimulation(t, t.TempDir(), fromTable(map[float64]metrics{
		1: {"loss": 1, "novelty": 0},
		2: {"loss": 2},
	}))
	results := s.run(`{grid: {b.rate: [1, 2]}, objective: b.loss, early_stopping: {step: b}}`)
	checkSame(t, "trials", ranking(results), []string{"1 done b.rate=2", "0 stopped b.rate=1"})
}
