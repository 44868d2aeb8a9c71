package schedule

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/compile"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

type testParams struct {
	Rate   float64     `json:"rate" above:"0"`
	Steps  int         `json:"steps" replaces:"epochs"`
	Epochs int         `json:"epochs" replaces:"steps"`
	Kind   string      `json:"kind" oneof:"linear cosine"`
	Seed   int         `json:"seed"`
	Files  []step.File `json:"files"`
}

func nothing(context.Context, *step.Job, testParams) error { return nil }

var testSteps = step.Registry{
	"source": step.Define(step.Info{Name: "source"}, testParams{Rate: 0.001, Kind: "linear"}, nothing),
	"train": step.Define(
		step.Info{Name: "train", Inputs: []step.Input{{Name: "data"}}, Resumable: true},
		testParams{Rate: 1, Kind: "linear"},
		nothing,
	),
}

const baseRecipe = `
steps:
  a: {uses: source}
  b: {uses: train, needs: {data: a}, queue: gpu}
`

var testRecipes = fstest.MapFS{"base.yaml": {Data: []byte(baseRecipe)}}

type metrics = map[string]float64

// computer stands in for the steps. It returns a stage's metrics, or nil if the stage fails.
type computer func(stage *plan.Stage, params testParams) metrics

func byRate(_ *plan.Stage, params testParams) metrics {
	return metrics{"loss": params.Rate + float64(params.Seed)}
}

// simulation stands in for a workflow and its workers, on a real store.
type simulation struct {
	t       rapid.TB
	ctx     context.Context
	root    string
	noFiles string // an empty folder, which is every artifact's content
	store   *store.Store
	compute computer
	slots   int
	// pick says which of so many running stages ends next.
	pick func(n int) int

	// The rest is of the plan that was submitted last.
	plan      *plan.Plan
	graph     *plan.Graph // the workers' own
	scheduler *Scheduler
	running   []*plan.Stage
	ended     []*plan.Stage
}

// newSimulation makes its folders within root. It has two slots, and ends stages in the order in
// which they started.
func newSimulation(t rapid.TB, root string, compute computer) *simulation {
	s := &simulation{
		t:       t,
		ctx:     context.Background(),
		root:    root,
		compute: compute,
		slots:   2,
		pick:    func(int) int { return 0 },
	}
	s.noFiles = s.newFolder()
	s.store = Must(store.Open(s.newFolder(), store.Options{}))(t)
	return s
}

func (s *simulation) newFolder() string { return Must(os.MkdirTemp(s.root, ""))(s.t) }

// build plans the recipe with a sweep, which more lines of the spec may follow.
func (s *simulation) build(sweep string) *plan.Plan {
	path := Write(s.t, s.newFolder(), "spec.yaml", "extends: base\nsweep: "+sweep)
	written := Must(spec.Load(path, testRecipes))(s.t)
	return Must(compile.Build(s.ctx, written, compile.Options{Steps: testSteps}))(s.t)
}

// submit starts afresh on a plan. The scheduler gets it from the store, as on a team's worker.
func (s *simulation) submit(p *plan.Plan) {
	OK(s.t, s.store.Plans.Save(s.ctx, p.Digest(), p))
	stored := Must(plan.Load(s.ctx, s.store, p.Digest()))(s.t)
	s.plan = p
	s.graph = p.Graph()
	s.scheduler = New(stored, s.store)
	s.running = nil
	s.ended = nil
}

func (s *simulation) runningKeys() map[string]bool {
	keys := map[string]bool{}
	for _, stage := range s.running {
		keys[stage.Key] = true
	}
	return keys
}

// fillSlots starts what the scheduler hands out, and reports whether the plan has ended.
func (s *simulation) fillSlots() bool {
	room := s.slots - len(s.running)
	tickets, complete, err := s.scheduler.Next(s.ctx, s.runningKeys(), room)
	OK(s.t, err)
	if len(tickets) > room {
		s.t.Fatalf("%d tickets for %d free slots", len(tickets), room)
	}
	for _, ticket := range tickets {
		stage := s.graph.Stage(ticket.Position)
		Equal(s.t, "the key that a worker arrives at", stage.Key, ticket.Key)
		s.running = append(s.running, stage)
	}
	return complete
}

// end computes the ith running stage.
func (s *simulation) end(i int) {
	stage := s.running[i]
	s.running = slices.Delete(s.running, i, i+1)
	s.ended = append(s.ended, stage)

	computed := s.compute(stage, s.paramsOf(stage))
	if computed == nil {
		s.scheduler.Failures[stage.Key] = records.Failure{Key: stage.Key, Message: "diverged"}
		return
	}
	manifest := artifacts.Manifest{Address: s.addressOf(stage), Metrics: computed}
	Must(s.store.Artifacts.Commit(s.ctx, manifest, s.noFiles))(s.t)
}

func (s *simulation) addressOf(stage *plan.Stage) string {
	locator := Locator{Store: s.store}
	return Must(locator.Locate(s.ctx, stage))(s.t).Address
}

func (s *simulation) paramsOf(stage *plan.Stage) testParams {
	var params testParams
	OK(s.t, json.Unmarshal(plan.JSON(stage.Params), &params))
	return params
}

// finish runs the submitted plan to its end.
func (s *simulation) finish() *Results {
	for {
		complete := s.fillSlots()
		if len(s.running) == 0 {
			Equal(s.t, "complete", complete, true)
			return s.results()
		}
		s.end(s.pick(len(s.running)))
	}
}

func (s *simulation) run(sweep string) *Results {
	s.submit(s.build(sweep))
	return s.finish()
}

// results come from a new scheduler, as they would on another machine.
func (s *simulation) results() *Results {
	fresh := New(s.plan, s.store)
	fresh.Failures = s.scheduler.Failures
	return Must(fresh.Results(s.ctx, s.runningKeys()))(s.t)
}

// ranking returns a line for each trial: its rank, its state and its parameters.
func ranking(results *Results) []string {
	var lines []string
	for _, trial := range results.Trials {
		lines = append(lines, fmt.Sprint(trial.Rank, " ", trial.State, " ", plan.Describe(trial.Params)))
	}
	return lines
}

func namesOf(stages []*plan.Stage) []string {
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Name)
	}
	return names
}

func checkSame[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
