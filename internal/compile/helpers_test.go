package compile

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

type testParams struct {
	Rate   float64        `json:"rate" above:"0"`
	Steps  int            `json:"steps" replaces:"epochs"`
	Epochs int            `json:"epochs" replaces:"steps"`
	Kind   string         `json:"kind" oneof:"linear cosine"`
	Every  int            `json:"every" key:"-"`
	Files  []step.File    `json:"files"`
	Seed   int            `json:"seed"`
	Extra  map[string]any `json:"extra"`
}

func nothing[P any](context.Context, *step.Job, P) error { return nil }

var testSteps = step.Registry{
	"source": step.Define(
		step.Info{Name: "source", Makes: []string{"data"}},
		testParams{Rate: 0.001, Steps: 10, Kind: "linear"},
		nothing,
	),
	"train": step.Define(
		step.Info{
			Name:        "train",
			Inputs:      []step.Input{{Name: "data", Kind: "data"}},
			Makes:       []string{"model"},
			Resumable:   true,
			Accelerated: true,
		},
		testParams{Rate: 1, Kind: "linear"},
		nothing,
	),
	"any": step.Define(step.Info{Name: "any", MoreInputs: true}, struct{}{}, nothing),
}

const baseRecipe = `
steps:
  a: {uses: source}
  b: {uses: train, needs: {data: a}}
outputs: {m: b/m}
`

var testRecipes = fstest.MapFS{"base.yaml": {Data: []byte(baseRecipe)}}

// withSteps returns options with the test steps and some more.
func withSteps(steps ...*step.Step) Options {
	all := maps.Clone(testSteps)
	for _, definition := range steps {
		all[definition.Name] = definition
	}
	return Options{Steps: all}
}

// buildWith plans a text as the file spec.yaml in a folder, with some --set flags.
func buildWith(t rapid.TB, options Options, dir, text string, sets ...string) (*plan.Plan, error) {
	s, err := spec.Load(Write(t, dir, "spec.yaml", text), testRecipes)
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		if err := s.Set(set); err != nil {
			return nil, err
		}
	}
	return Build(context.Background(), s, options)
}

func build(t rapid.TB, dir, text string, sets ...string) (*plan.Plan, error) {
	return buildWith(t, withSteps(), dir, text, sets...)
}

func mustBuild(t rapid.TB, dir, text string, sets ...string) *plan.Plan {
	t.Helper()
	return Must(build(t, dir, text, sets...))(t)
}

// buildStored returns a text's plan as a worker reads it from a store.
func buildStored(t *testing.T, options Options, dir, text string) *plan.Plan {
	t.Helper()
	p := Must(buildWith(t, options, dir, text))(t)
	return throughStore(t, p)
}

func newStore(t *testing.T) *store.Store { return Must(store.Open(t.TempDir(), store.Options{}))(t) }

// throughStore saves a plan, or the JSON of one, and loads it again.
func throughStore(t *testing.T, p any) *plan.Plan {
	s := newStore(t)
	OK(t, s.Plans.Save(t.Context(), "plan", p))
	return Must(plan.Load(t.Context(), s, "plan"))(t)
}

func stageOf(p *plan.Plan, label string) *plan.Stage {
	return p.Graph().Stage(plan.Position{Label: label})
}

func keyOf(p *plan.Plan, label string) string { return stageOf(p, label).Key }

func paramsOf(t rapid.TB, stage *plan.Stage) testParams {
	var params testParams
	OK(t, json.Unmarshal(plan.JSON(stage.Params), &params))
	return params
}

// trialsOf returns a plan's trials in an empty store.
func trialsOf(t rapid.TB, p *plan.Plan) *schedule.Results {
	dir := Must(os.MkdirTemp("", "store"))(t)
	defer os.RemoveAll(dir)
	empty := Must(store.Open(dir, store.Options{}))(t)
	return Must(schedule.New(p, empty).Results(context.Background(), nil))(t)
}

// resolveFirst returns the pipeline.yaml of a plan's first trial.
func resolveFirst(t rapid.TB, p *plan.Plan, steps step.Registry) string {
	trial := trialsOf(t, p).Trials[0]
	return string(Must(Resolved(p, trial.StagesByLabel(), steps))(t))
}

func distinct(keys ...string) int {
	sorted := slices.Sorted(slices.Values(keys))
	return len(slices.Compact(sorted))
}

func checkSame[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func checkBadInput(t *testing.T, err error, parts ...string) {
	t.Helper()
	Refused(t, err, parts...)
	if !step.IsBadInput(err) {
		t.Errorf("this is not marked as bad input: %v", err)
	}
}

// checkRefused fails unless a spec is refused as bad input, with a message that has every part.
func checkRefused(t *testing.T, text string, parts ...string) {
	t.Helper()
	_, err := build(t, t.TempDir(), text)
	checkBadInput(t, err, parts...)
}
