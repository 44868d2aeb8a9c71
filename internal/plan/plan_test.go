package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/spec"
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
	Extra  map[string]any `json:"extra"`
}

func nothing[P any](context.Context, *step.Job, P) error { return nil }

var (
	testSteps, _ = step.NewRegistry(
		step.Define(step.Info{Name: "source", Makes: []string{"data"}}, testParams{Rate: 0.001, Steps: 10, Kind: "linear"}, nothing),
		step.Define(step.Info{Name: "train", Inputs: []step.Input{{Name: "data", Kind: "data"}}, Makes: []string{"model"}}, testParams{Rate: 1, Kind: "linear"}, nothing),
		step.Define(step.Info{Name: "any", MoreInputs: true}, struct{}{}, nothing),
	)
	testRecipes = fstest.MapFS{"base.yaml": {Data: []byte("steps:\n  a: {uses: source}\n  b: {uses: train, needs: {data: a}}\noutputs: {m: b/m}\n")}}
)

func build(t rapid.TB, dir, text string, sets ...string) (*Plan, error) {
	s, err := spec.Load(Write(t, dir, "spec.yaml", text), testRecipes)
	for i := 0; err == nil && i < len(sets); i++ {
		err = s.Set(sets[i])
	}
	if err != nil {
		return nil, err
	}
	return Build(context.Background(), s, testSteps)
}

func paramsOf(t rapid.TB, stage *Stage) (p testParams) {
	OK(t, json.Unmarshal(stage.Params, &p))
	return p
}

func TestKeysFollowWhatDecidesTheResult(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "one.dat", "1")
	Write(t, dir, "copy.dat", "1")
	Write(t, dir, "two.dat", "2")
	key := func(label, with string) string {
		text := fmt.Sprintf("steps:\n  %s: {uses: source, with: {%s}}\n  b: {uses: train, needs: {data: %s}}", label, with, label)
		return Must(build(t, dir, text))(t).Stages[1].Key
	}
	base := key("a", "files: one.dat")
	for _, same := range []string{"files: [copy.dat]", "files: o*.dat, rate: 1e-3", "files: one.dat, steps: 1e1, every: 5", "files: one.dat, steps: 010, rate: '0.001'"} {
		Equal(t, same, key("other", same), base)
	}
	for _, other := range []string{"files: two.dat", "files: [one.dat, one.dat]", "files: one.dat, rate: 0.002", "files: one.dat, extra: {x: 1}"} {
		Equal(t, other+" changes the key", key("a", other) != base, true)
	}
}

func TestEqualStagesAreOne(t *testing.T) {
	p := Must(build(t, t.TempDir(), "extends: base\nsteps:\n  twin: {uses: source, with: {rate: 1e-3}}"))(t)
	Equal(t, "stages", len(p.Stages), 2)
	Equal(t, "labels", p.Trials[0].Stages, map[string]int{"a": 0, "twin": 0, "b": 1})
}

func TestTheSettingMadeLastCounts(t *testing.T) {
	text := "\ufeffextends: base\r\nx-shared: &shared {epochs: 3, rate: 5, extra: {ph: 7, salt: 1}}\r\nsteps:\r\n  a:\r\n    with: {<<: *shared, rate: 2}\r\n"
	p := Must(build(t, t.TempDir(), text))(t)
	Equal(t, "from the spec", paramsOf(t, p.Stages[0]), testParams{Rate: 2, Epochs: 3, Kind: "linear", Extra: map[string]any{"ph": 7.0, "salt": 1.0}})
	p = Must(build(t, t.TempDir(), text, "*.steps=200", "b.epochs=4", "a.extra.ph=6.5"))(t)
	Equal(t, "a", paramsOf(t, p.Stages[0]), testParams{Rate: 2, Steps: 200, Kind: "linear", Extra: map[string]any{"ph": 6.5, "salt": 1.0}})
	Equal(t, "b", paramsOf(t, p.Stages[1]), testParams{Rate: 1, Epochs: 4, Kind: "linear"})
}

func TestPatternsComeInNaturalOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "données [v2]")
	for _, name := range []string{"run10.xtc", "run2.xtc", "._run2.xtc", "run 1.xtc"} {
		Write(t, dir, name, name)
	}
	var names []string
	for _, f := range Must(build(t, dir, `steps: {a: {uses: source, with: {files: ["*.xtc"]}}}`))(t).Stages[0].Files {
		names = append(names, filepath.Base(f.Path))
	}
	Equal(t, "files", names, []string{"run 1.xtc", "run2.xtc", "run10.xtc"})
}

func TestFaultsNameThePlaceAndTheRemedy(t *testing.T) {
	with := func(text string) string { return "extends: base\nsteps:\n  a:\n    with: {" + text + "}" }
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for text, want := range map[string][]string{
		"extends: base\nstep: {}":                       {"spec.yaml:2:1", `did you mean "steps"?`},
		"extends: bass":                                 {"spec.yaml:1:10", `did you mean "base"?`},
		"extends: spec.yaml":                            {"circle"},
		"steps: {a: {uses: sorce}}":                     {"spec.yaml:1:19", `did you mean "source"?`},
		"steps: {a: {uses: train}}":                     {"needs the input data"},
		"steps: {a: {uses: any, needs: {x: c}}}":        {`no step "c"`},
		"steps: {../a: {uses: any}}":                    {"label cannot be"},
		"steps:\n\ta: {uses: any}":                      {"spec.yaml:2", "tab"},
		"steps: {a: {uses: any}}\nsteps: {}":            {"spec.yaml:2:1", "twice, first on line 1"},
		"steps: {a: {uses: any}}\n---\nname: b":         {"second YAML document"},
		"steps: {a: {uses: any, timeout: 5}}":           {"90s"},
		"steps: {a: [}":                                 {"not valid YAML"},
		"":                                              {"no steps"},
		"extends: base\noutputs: {../x: a/m}":           {"within the output folder"},
		"extends: base\nsteps: {bb: {with: {rate: 1}}}": {`did you mean "b"?`},
		"extends: base\nsteps: {c: {uses: train, needs: {data: b}}}":            {"must be data", "use one of source"},
		"steps: {a: {uses: any, needs: {x: b}}, b: {uses: any, needs: {x: a}}}": {"cycle: a needs b needs a"},
		with("rat: 1, steps: 1.5, kind: cosin"):                                 {"spec.yaml:4:12", `"rate"?`, "whole number", `"cosine"?`},
		with("rate: 0"):                                                         {"a.rate must be above 0"},
		with("rate: .nan"):                                                      {"finite number"},
		with("rate: '0,5'"):                                                     {`not "0,5"`},
		with("files: none.dat"):                                                 {"none.dat: no such file"},
		with("files: n*.dat"):                                                   {"matches no file"},
		"x-a: &a [*a]":                                                          {"nest deeper"},
		bomb:                                                                    {"aliases"},
		strings.Repeat("#", spec.MaxBytes+1):                                    {"larger than the limit"},
	} {
		_, err := build(t, t.TempDir(), text)
		Refused(t, err, want...)
		Equal(t, err.Error()+" is bad input", step.IsBadInput(err), true)
	}
	for set, want := range map[string]string{"a.rate": "STEP.PARAM=VALUE", "c.rate=1": `no step "c"`, "*.rte=1": `"rate"?`, "a.rate.x=1": "has no parts"} {
		_, err := build(t, t.TempDir(), "extends: base", set)
		Refused(t, err, "--set "+set, want)
	}
}

func TestAResolvedSpecPlansTheSameWork(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	Write(t, dir, "a b.dat", "1")
	Property(t, func(t *rapid.T) {
		p := Must(build(t, dir, "extends: base\nsteps: {a: {with: {files: a b.dat}}}",
			fmt.Sprint("a.rate=", rapid.Float64Range(1e-30, 1e30).Draw(t, "rate")),
			fmt.Sprintf("*.%s=%d", rapid.SampledFrom([]string{"steps", "epochs"}).Draw(t, "length"), rapid.Int64().Draw(t, "n")),
			fmt.Sprintf("b.extra.note=%q", rapid.StringMatching(`[ -~é]{0,8}|1e3|true|null`).Draw(t, "note"))))(t)
		again := Must(build(t, elsewhere, string(Must(p.Resolved(p.Trials[0], testSteps))(t))))(t)
		Equal(t, "work", again.ID(), p.ID())
		Equal(t, "outputs", again.Outputs, p.Outputs)
	})
}
