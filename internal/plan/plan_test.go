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

var (
	testSteps, _ = step.NewRegistry(
		step.Define(step.Info{Name: "source", Makes: []string{"data"}}, testParams{Rate: 0.001, Steps: 10, Kind: "linear"}, nothing),
		step.Define(step.Info{Name: "train", Inputs: []step.Input{{Name: "data", Kind: "data"}}, Makes: []string{"model"}, Resumable: true}, testParams{Rate: 1, Kind: "linear"}, nothing),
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
	return Build(context.Background(), s, Setting{Steps: testSteps})
}

func paramsOf(t rapid.TB, stage *Stage) (p testParams) {
	OK(t, json.Unmarshal(text(stage.Params), &p))
	return p
}

func stageOf(p *Plan, label string) *Stage { return p.Graph().Stage(Ticket{Label: label}) }

// planned returns a plan's trials in an empty store.
func planned(t rapid.TB, p *Plan) *Results {
	return Must(p.In(&store.Store{Bucket: store.Folder("no such folder")}).Results(context.Background(), nil))(t)
}

func TestKeysFollowWhatDecidesTheResult(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "one.dat", "1")
	Write(t, dir, "copy.dat", "1")
	Write(t, dir, "two.dat", "2")
	key := func(label, with string) string {
		text := fmt.Sprintf("steps:\n  %s: {uses: source, with: {%s}}\n  b: {uses: train, needs: {data: %s}}", label, with, label)
		return stageOf(Must(build(t, dir, text))(t), "b").Key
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
	Equal(t, "stages", len(planned(t, p).Stages()), 2)
	Equal(t, "labels", len(planned(t, p).Trials[0].Stages), 3)
}

func TestTheSettingMadeLastCounts(t *testing.T) {
	text := "\ufeffextends: base\r\nx-shared: &shared {epochs: 3, rate: 5, extra: {ph: 7, salt: 1}}\r\nsteps:\r\n  a:\r\n    with: {<<: *shared, rate: 2}\r\n"
	p := Must(build(t, t.TempDir(), text))(t)
	Equal(t, "from the spec", paramsOf(t, stageOf(p, "a")), testParams{Rate: 2, Epochs: 3, Kind: "linear", Extra: map[string]any{"ph": 7.0, "salt": 1.0}})
	p = Must(build(t, t.TempDir(), text, "*.steps=200", "b.epochs=4", "a.extra.ph=6.5"))(t)
	Equal(t, "a", paramsOf(t, stageOf(p, "a")), testParams{Rate: 2, Steps: 200, Kind: "linear", Extra: map[string]any{"ph": 6.5, "salt": 1.0}})
	Equal(t, "b", paramsOf(t, stageOf(p, "b")), testParams{Rate: 1, Epochs: 4, Kind: "linear"})
}

func TestPatternsComeInNaturalOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "données [v2]")
	for _, name := range []string{"run10.xtc", "run2.xtc", "._run2.xtc", "run 1.xtc"} {
		Write(t, dir, name, name)
	}
	var names []string
	for _, f := range stageOf(Must(build(t, dir, `steps: {a: {uses: source, with: {files: ["*.xtc"]}}}`))(t), "a").UserFiles() {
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
		"extends: base\nstep: {}":                                    {"spec.yaml:2:1", `did you mean "steps"?`},
		"extends: bass":                                              {"spec.yaml:1:10", `did you mean "base"?`},
		"extends: spec.yaml":                                         {"circle"},
		"steps: {a: {uses: sorce}}":                                  {"spec.yaml:1:19", `did you mean "source"?`},
		"steps: {a: {uses: train}}":                                  {"needs the input data"},
		"steps: {a: {uses: any, needs: {x: c}}}":                     {`no step "c"`},
		"steps: {../a: {uses: any}}":                                 {"label cannot be"},
		"name: x\nextends:\u00a0base\nsteps: {}":                     {"spec.yaml:2", "no-break"},
		"steps:\n\ta: {uses: any}":                                   {"spec.yaml:2", "tab"},
		"steps: {a: {uses: any}}\nsteps: {}":                         {"spec.yaml:2:1", "twice, first on line 1"},
		"steps: {a: {uses: any}}\n---\nname: b":                      {"second YAML document"},
		"steps: {a: {uses: any, timeout: 5}}":                        {"90s"},
		"steps: {a: [}":                                              {"not valid YAML"},
		"":                                                           {"no steps"},
		"extends: base\noutputs: {../x: a/m}":                        {"within the output folder"},
		"extends: base\nsteps: {bb: {with: {rate: 1}}}":              {`did you mean "b"?`},
		"extends: base\nsteps: {c: {uses: train, needs: {data: b}}}": {"must be data", "use one of source"},
		"steps: {a: {uses: any, needs: {x: b}}, b: {uses: any, needs: {x: a}}}": {"cycle: a needs b needs a"},
		with("rat: 1, steps: 1.5, kind: cosin"):                                 {"spec.yaml:4:12", `"rate"?`, "whole number", `"cosine"?`},
		with("rate: 0"):                                                         {"a.rate must be above 0"},
		with("rate: .nan"):                                                      {"finite number"},
		with("rate: '0,5'"):                                                     {`not "0,5"`},
		with("files: none.dat"):                                                 {"none.dat: no such file"},
		with("files: n*.dat"):                                                   {"matches no file"},
		"extends: base\nstep: 1\nsteps: {a: {with: {rat: 1}}, c: {uses: sorce}}\nsweep: {grid: {b.rate: [1, x]}}": {":2:1", ":3:20", ":3:40", ":4:28"},
		"extends: base\nsweep: {grid: {a.rate: []}}":                                                              {"has no values"},
		"extends: base\nsweep: {zip: {a.rate: [1, 2], b.rate: [1]}}":                                              {"equally many"},
		"extends: base\nsweep: {grid: {a.rate: [1]}, points: [{a.rate: 2}]}":                                      {"also set by another axis"},
		"extends: base\nsweep: {grid: {a.rate: [1]}, exclude: {a.rate: 1}}":                                       {"every point is excluded"},
		"extends: base\nsweep: {grid: {a.rate: [1]}, exclude: {b.rate: 1}}":                                       {"excludes nothing"},
		"extends: base\nsweep: {objective: c.loss}":                                                               {"STEP.NAME"},
		"extends: base\nsweep: [{until: a}, {}]":                                                                  {"must rank its trials"},
		"extends: base\nsweep: {objective: b.x, early_stopping: {step: a}}":                                       {"cannot be stopped early"},
		"extends: base\nsweep: {objective: b.x, early_stopping: {step: b, with: {a.rate: 2}}}":                    {"only steps after b"},
		"extends: base\nsweep: {search: {trials: 2, space: {a.rate: {min: 2, max: 1}}}}":                          {"min below max"},
		"extends: base\nsweep: {search: {method: random, trials: 100001, space: {a.rate: [1]}}}":                  {"100001 trials", "limit is 100000"},
		"extends: base\nsteps: {c: {uses: source, init_from: b}}":                                                 {"init_from continues a training of the same step"},
		"x-a: &a [*a]":                       {"nest deeper"},
		bomb:                                 {"aliases"},
		strings.Repeat("#", spec.MaxBytes+1): {"larger than the limit"},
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
		again := Must(build(t, elsewhere, string(Must(p.Resolved(planned(t, p).Trials[0], testSteps))(t))))(t)
		Equal(t, "work", stageOf(again, "b").Key, stageOf(p, "b").Key)
		Equal(t, "outputs", again.Outputs, p.Outputs)
	})
}
