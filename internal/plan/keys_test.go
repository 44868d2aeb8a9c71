package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// planIn builds a spec in a folder, and returns the plan as a worker reads it from a store.
func planIn(t *testing.T, setting Setting, dir, text string) *Plan {
	t.Helper()
	s := Must(spec.Load(Write(t, dir, "spec.yaml", text), testRecipes))(t)
	return stored(t, Must(Build(t.Context(), s, setting))(t))
}

func stored(t *testing.T, p any) *Plan {
	s, read := &store.Store{Bucket: store.Folder(t.TempDir())}, &Plan{}
	OK(t, s.SavePlan(t.Context(), "plan", p))
	OK(t, s.LoadPlan(t.Context(), "plan", read))
	return read
}

func withSteps(steps ...*step.Step) Setting {
	all := maps.Clone(testSteps)
	for _, s := range steps {
		all[s.Name] = s
	}
	return Setting{Steps: all}
}

func distinct(keys ...string) int { return len(slices.Compact(slices.Sorted(slices.Values(keys)))) }

func TestAnEmptyValueHasTheKeyOfNoValueOnlyWhereTheyCannotDiffer(t *testing.T) {
	type params struct {
		Atoms    []string          `json:"atoms"`
		Chains   []string          `json:"chains"`
		Names    map[string]string `json:"names"`
		Anything any               `json:"anything"`
		Optional *struct{ N int }  `json:"optional"`
		Cutoff   *float64          `json:"cutoff"`
	}
	known := withSteps(step.Define(step.Info{Name: "select", Version: 1}, params{Atoms: []string{"CA"}, Cutoff: new(1.0)}, nothing))
	key := func(setting Setting, with string) string {
		return stageOf(planIn(t, setting, t.TempDir(), "steps: {a: {uses: select, queue: lab, with: {"+with+"}}}"), "a").Key
	}
	foreign := withSteps()
	Equal(t, "keys of a foreign step", distinct(key(foreign, ""), key(foreign, "atoms: []"), key(foreign, "atoms: {}"), key(foreign, "atoms: null")), 4)
	Equal(t, "empty where the default is", key(known, "chains: [], names: {}, anything: null, optional: null"), key(known, ""))
	Equal(t, "keys where a step can tell", distinct(key(known, ""), key(known, "anything: []"), key(known, "anything: {}"), key(known, "optional: {}")), 4)
	// A spec that has not seen the step leaves its defaults to the worker.
	Equal(t, "keys with the defaults and without", distinct(key(foreign, ""), key(known, "atoms: [], cutoff: null")), 2)
}

// gpuResults stores two artifacts of b with one key, as two machines compute them, and returns their plan's setting.
func gpuResults(t *testing.T) (setting Setting, first, second *store.Manifest) {
	setting = withSteps()
	setting.Store = Must(store.Open(t.TempDir(), store.Options{}))(t)
	p := planIn(t, setting, t.TempDir(), "extends: base")
	commit := func(label, address, content string, inputs map[string]string) *store.Manifest {
		dir := t.TempDir()
		Write(t, dir, "weights", content)
		stage := stageOf(p, label)
		m := store.Manifest{Address: address, Key: stage.Key, Step: stage.Step, Params: json.RawMessage("{}"), Inputs: inputs}
		return Must(setting.Store.Commit(t.Context(), m, dir))(t)
	}
	first = commit("b", store.Digest([]byte("first")), "1", nil)
	second = commit("b", store.Digest([]byte("second")), "2", nil)
	return setting, first, second
}

func followed(label, body string) string {
	return fmt.Sprintf("  %s: %s\n  %[1]s2: {uses: any, needs: {x: %[1]s}}\n  %[1]s3: {uses: any, needs: {x: %[1]s2}}\n", label, body)
}

func TestPinnedArtifactsWithOneKeyStayApart(t *testing.T) {
	setting, first, second := gpuResults(t)
	computed := "  a: {uses: source}\n" + followed("c", "{uses: train, needs: {data: a}}")
	pins := followed("p", "{artifact: "+first.Address+"}") + followed("q", "{artifact: "+second.Address+"}")
	again := followed("r", "{artifact: "+second.Address+"}")
	alone := planIn(t, setting, t.TempDir(), "steps:\n"+computed)
	for _, text := range []string{computed + pins + again, pins + again + computed} {
		p := planIn(t, setting, t.TempDir(), "steps:\n"+text)
		results := Must(p.In(setting.Store).Results(context.Background(), nil))(t)
		Equal(t, "stages", len(results.Stages()), 1+3*3)
		trial := results.Trials[0]
		addresses := []string{trial.Stage("p").Address, trial.Stage("q").Address, trial.Stage("r").Address, trial.Stage("c").Address}
		Equal(t, "addresses", addresses, []string{first.Address, second.Address, second.Address, ""})
		for _, o := range trial.Stages {
			Equal(t, "the key that a worker arrives at", p.Graph().Stage(o.Stage.Ticket).Key, o.Key)
			if o.Label != "a" {
				Equal(t, o.Label+" in the store", o.Stage.StoreKey, stageOf(alone, "c"+o.Label[1:]).Key)
			}
		}
	}
	single := planIn(t, setting, t.TempDir(), "steps:\n"+followed("q", "{artifact: "+second.Address+"}"))
	Equal(t, "after a single pin", stageOf(single, "q3").Key, stageOf(alone, "c3").Key)
}

type sameInputs struct{}

func (sameInputs) CheckInputs(inputs map[string]*step.Planned) error {
	if inputs["x"].Key != inputs["y"].Key {
		return fmt.Errorf("%s and %s differ", inputs["x"].Label, inputs["y"].Label)
	}
	return nil
}

func TestAStepCanRefuseToMixPinnedArtifactsWithOneKey(t *testing.T) {
	setting, first, second := gpuResults(t)
	setting.Steps["join"] = step.Define(step.Info{Name: "join", MoreInputs: true}, sameInputs{}, nothing)
	join := func(p, q *store.Manifest) error {
		text := fmt.Sprintf("steps: {p: {artifact: %s}, q: {artifact: %s}, j: {uses: join, needs: {x: p, y: q}}}", p.Address, q.Address)
		_, err := Build(t.Context(), Must(spec.Load(Write(t, t.TempDir(), "spec.yaml", text), testRecipes))(t), setting)
		return err
	}
	OK(t, join(second, second))
	Refused(t, join(first, second), "p and q differ")
}
