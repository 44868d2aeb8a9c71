package plan

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// simulation stands in for a workflow and its workers, on a real store.
type simulation struct {
	rapid.TB
	store *store.Store
	empty string
	slots int
	// pick says which of so many running stages ends next. metrics gives a stage's, or nil if it fails.
	pick    func(n int) int
	metrics func(s *Stage, p testParams) map[string]float64
	ran     []*Stage
}

func newSimulation(t rapid.TB, root string, metrics func(*Stage, testParams) map[string]float64) *simulation {
	s := Must(store.Open(Must(os.MkdirTemp(root, ""))(t), store.Options{}))(t)
	return &simulation{TB: t, store: s, empty: Must(os.MkdirTemp(root, ""))(t), slots: 2, pick: func(int) int { return 0 }, metrics: metrics}
}

func (s *simulation) run(sweep string) *Results {
	ctx, p := context.Background(), Must(build(s, Must(os.MkdirTemp(s.store.Location, ""))(s), "extends: base\nsweep: "+sweep))(s)
	// Workers see only the stored plan.
	OK(s, s.store.SavePlan(ctx, p.Digest(), p))
	stored := &Plan{}
	OK(s, s.store.LoadPlan(ctx, p.Digest(), stored))
	scan, keys := stored.In(s.store), map[string]bool{}
	var running []*Stage
	for s.ran = nil; ; {
		ready, complete, err := scan.Next(ctx, keys, s.slots-len(running))
		OK(s, err)
		for _, stage := range ready {
			Equal(s, "the key that a worker arrives at", p.Graph().Stage(stage.Ticket).Key, stage.Key)
			running, keys[stage.Key] = append(running, stage), true
		}
		if len(running) == 0 {
			Equal(s, "complete", complete, true)
			fresh := p.In(s.store)
			fresh.Failures = scan.Failures
			return Must(fresh.Results(ctx, nil))(s)
		}
		i := s.pick(len(running))
		stage := running[i]
		running, s.ran = slices.Delete(running, i, i+1), append(s.ran, stage)
		delete(keys, stage.Key)
		if metrics := s.metrics(stage, paramsOf(s, stage)); metrics == nil {
			scan.Failures[stage.Key] = store.Failure{Key: stage.Key, Message: "diverged"}
		} else {
			Must(s.store.Commit(ctx, store.Manifest{Address: Must(scan.Locate(ctx, stage))(s).Address, Metrics: metrics}, s.empty))(s)
		}
	}
}

func byRate(_ *Stage, p testParams) map[string]float64 {
	return map[string]float64{"loss": p.Rate + float64(p.Seed)}
}

func described(r *Results) (lines []string) {
	for _, t := range r.Trials {
		lines = append(lines, fmt.Sprint(t.Rank, " ", t.State, " ", Describe(t.Params)))
	}
	return lines
}

func TestAxesMultiplyAndShareTheirStages(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	r := s.run(`{grid: {b.rate: [2, 1, 1.0]}, zip: {a.rate: [5, 6], a.kind: [linear, cosine]}, points: [{b.steps: 1}, {b.epochs: 1}],
  exclude: [{a.kind: cosine, b.rate: 1e0}, {b.epochs: [1, 2], a.rate: 5}], objective: b.loss}`)
	Equal(t, "trials", described(r), []string{
		"1 done a.kind=linear a.rate=5 b.rate=1 b.steps=1", "2 done a.kind=linear a.rate=5 b.rate=2 b.steps=1",
		"3 done a.kind=cosine a.rate=6 b.rate=2 b.steps=1", "4 done a.kind=cosine a.rate=6 b.epochs=1 b.rate=2",
	})
	Equal(t, "stages run", len(s.ran), 2+4)
	s.run(`{grid: {a.rate: 5, b.steps: 1, b.rate: [1, 2, 3]}}`)
	Equal(t, "stages run for one more value", len(s.ran), 1)
}

func TestSeedsGiveAMeanAndASpread(t *testing.T) {
	best := newSimulation(t, t.TempDir(), byRate).run(`{grid: {b.rate: [1, 5]}, seeds: 3, objective: {metric: b.loss, goal: max}}`).Trials[0]
	Equal(t, "mean and spread", []float64{best.Metrics["b.loss"], best.Spread["b.loss"]}, []float64{7, 1})
}

func TestFailuresAndCopiesNeverWin(t *testing.T) {
	s := newSimulation(t, t.TempDir(), func(_ *Stage, p testParams) map[string]float64 {
		return map[float64]map[string]float64{2: {"loss": 0, "novelty": 0.1}, 3: {"other": 0}, 4: {"loss": 9, "novelty": 1}, 0.001: {}}[p.Rate]
	})
	sweep := `{grid: {b.rate: [1, 2, 3, 4]}, objective: b.loss}`
	r := s.run(sweep)
	Equal(t, "trials", described(r), []string{"1 done b.rate=4", "0 done b.rate=2", "0 failed b.rate=1", "0 failed b.rate=3"})
	Mentions(t, r.Trials[2].Error+r.Trials[3].Error, "b failed: diverged", "no metric b.loss")
	s.run(sweep)
	Equal(t, "stages that a rerun tries", len(s.ran), 1)
}

func TestTheBestOfOneRoundGoIntoTheNext(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	r := s.run(`[{grid: {a.rate: [3, 1, 2, 4]}, objective: a.loss, keep: 2}, {grid: {b.rate: [8, 7]}, objective: b.loss}]`)
	Equal(t, "the last round", described(r)[:4], []string{"1 done a.rate=1 b.rate=7", "2 done a.rate=2 b.rate=7", "3 done a.rate=1 b.rate=8", "4 done a.rate=2 b.rate=8"})
	Equal(t, "stages run", len(s.ran), 4+4)
}

func TestEarlyStoppingEndsTheSameInAnyOrder(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		s := newSimulation(t, root, byRate)
		s.slots = rapid.IntRange(1, 5).Draw(t, "slots")
		s.pick = func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "next to end") }
		rates := rapid.Permutation([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}).Draw(t, "rates")
		r := s.run(fmt.Sprintf(`{grid: {b.rate: %s}, objective: b.loss, early_stopping: {step: b}}`, text(rates)))
		Equal(t, "the best", described(r)[:4], []string{"1 done b.rate=1", "0 stopped b.rate=2", "0 stopped b.rate=3", "0 stopped b.rate=4"})
		Tolerance{Abs: 1e-9}.Check(t, "shares", []float64{r.Trials[2].Share, r.Trials[3].Share}, []float64{1.0 / 3, 1.0 / 9})
		if s.slots == 1 {
			Equal(t, "stages run", len(s.ran), 1+9+3+1)
		}
	})
}

func TestSearchesStayInRangeAndTPEClosesIn(t *testing.T) {
	miss := func(p testParams) float64 { return math.Abs(math.Log10(p.Rate) + 3) }
	lateMiss := func(method string) (sum float64) {
		s := newSimulation(t, t.TempDir(), func(_ *Stage, p testParams) map[string]float64 { return map[string]float64{"loss": miss(p)} })
		sweep := fmt.Sprintf(`{objective: b.loss, search: {method: %s, trials: 80, space: {b.rate: {min: 1e-9, max: 1e3, log: true}, b.steps: {min: 1, max: 3}, b.kind: [linear, cosine]}}}`, method)
		first := described(s.run(sweep))
		for i, stage := range s.ran[1:] {
			p := paramsOf(t, stage)
			if Equal(t, "in range", p.Rate >= 1e-9 && p.Rate <= 1e3 && p.Steps >= 1 && p.Steps <= 3, true); i >= 30 {
				sum += miss(p)
			}
		}
		Equal(t, "trials", len(first), 80)
		Equal(t, "a rerun", described(s.run(sweep)), first)
		Equal(t, "stages that it runs", len(s.ran), 0)
		return sum
	}
	if tpe, random := lateMiss("tpe"), lateMiss("random"); tpe > 0.75*random {
		t.Errorf("late trials miss by %.1f with TPE and %.1f at random", tpe, random)
	}
}
