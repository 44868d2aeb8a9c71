package compile

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestKeysFollowWhatDecidesTheResult(t *testing.T) {
	const specFormat = `
steps:
  %[1]s: {uses: source, with: {%[2]s}}
  b: {uses: train, needs: {data: %[1]s}}`
	dir := t.TempDir()
	Write(t, dir, "one.dat", "1")
	Write(t, dir, "copy.dat", "1")
	Write(t, dir, "two.dat", "2")
	lastKey := func(label, with string) string {
		p := mustBuild(t, dir, fmt.Sprintf(specFormat, label, with))
		return keyOf(p, "b")
	}

	original := lastKey("a", "files: one.dat")
	for _, same := range []string{
		"files: [copy.dat]",
		"files: o*.dat, rate: 1e-3",
		"files: one.dat, steps: 1e1, every: 5",
		"files: one.dat, steps: 010, rate: '0.001'",
	} {
		Equal(t, same, lastKey("other", same), original)
	}
	for _, other := range []string{
		"files: two.dat",
		"files: [one.dat, one.dat]",
		"files: one.dat, rate: 0.002",
		"files: one.dat, extra: {x: 1}",
	} {
		Equal(t, "keys with "+other, distinct(lastKey("a", other), original), 2)
	}
}

func TestAnEmptyValueHasTheKeyOfNoValueOnlyWhereTheyCannotDiffer(t *testing.T) {
	type params struct {
		Atoms    []string          `json:"atoms"`
		Chains   []string          `json:"chains"`
		Names    map[string]string `json:"names"`
		Anything any               `json:"anything"`
		Optional *struct{ N int }  `json:"optional"`
		Cutoff   *float64          `json:"cutoff"`
	}
	defaults := params{Atoms: []string{"CA"}, Cutoff: new(1.0)}
	definition := step.Define(step.Info{Name: "select", Version: 1}, defaults, nothing)
	keyWith := func(options Options, with string) string {
		text := "steps: {a: {uses: select, queue: lab, with: {" + with + "}}}"
		return keyOf(buildStored(t, options, t.TempDir(), text), "a")
	}
	known := func(with string) string { return keyWith(withSteps(definition), with) }
	foreign := func(with string) string { return keyWith(withSteps(), with) }

	Equal(t, "keys of a foreign step",
		distinct(foreign(""), foreign("atoms: []"), foreign("atoms: {}"), foreign("atoms: null")), 4)
	Equal(t, "empty where the default is",
		known("chains: [], names: {}, anything: null, optional: null"), known(""))
	Equal(t, "keys where a step can tell",
		distinct(known(""), known("anything: []"), known("anything: {}"), known("optional: {}")), 4)
	// A spec that has not seen the step leaves its defaults to the worker.
	Equal(t, "keys with the defaults and without", distinct(foreign(""), known("atoms: [], cutoff: null")), 2)
}

// twins is a store with two artifacts of the recipe's b that have one key, as two GPUs compute them.
type twins struct {
	Options
	first, second string // their addresses
}

func newTwins(t *testing.T) twins {
	options := withSteps()
	options.Store = newStore(t)
	stage := stageOf(buildStored(t, options, t.TempDir(), "extends: base"), "b")
	commit := func(weights string) string {
		dir := t.TempDir()
		Write(t, dir, "weights", weights)
		manifest := artifacts.Manifest{
			Address: digest.Of([]byte(weights)),
			Key:     stage.Key,
			Step:    stage.Step,
			Params:  json.RawMessage("{}"),
		}
		return Must(options.Store.Artifacts.Commit(t.Context(), manifest, dir))(t).Address
	}
	return twins{Options: options, first: commit("1"), second: commit("2")}
}

// chain returns the YAML of a template, and of LABEL2 and LABEL3, each of which needs the one before.
func chain(label, body string) string {
	return fmt.Sprintf(`
  %[1]s: %[2]s
  %[1]s2: {uses: any, needs: {x: %[1]s}}
  %[1]s3: {uses: any, needs: {x: %[1]s2}}`, label, body)
}

func pinnedChain(label, address string) string { return chain(label, "{artifact: "+address+"}") }

func TestPinnedArtifactsWithOneKeyStayApart(t *testing.T) {
	stored := newTwins(t)
	computed := "\n  a: {uses: source}" + chain("c", "{uses: train, needs: {data: a}}")
	pinned := pinnedChain("p", stored.first) + pinnedChain("q", stored.second) + pinnedChain("r", stored.second)
	withoutPins := buildStored(t, stored.Options, t.TempDir(), "steps:"+computed)

	for _, templates := range []string{computed + pinned, pinned + computed} {
		p := buildStored(t, stored.Options, t.TempDir(), "steps:"+templates)
		results := Must(schedule.New(p, stored.Store).Results(t.Context(), nil))(t)
		Equal(t, "stages, of which q's and r's are the same", len(results.Stages()), 1+3*3)

		trial := results.Trials[0]
		for label, want := range map[string]string{"p": stored.first, "q": stored.second, "r": stored.second} {
			Equal(t, "the address of "+label, trial.Stage(label).Address, want)
		}
		Equal(t, "the address of c", trial.Stage("c").Address, "")

		for _, outcome := range trial.Stages {
			onWorker := p.Graph().Stage(outcome.Stage.Position)
			Equal(t, "the key that a worker arrives at", onWorker.Key, outcome.Key)
			if outcome.Label != "a" {
				counterpart := "c" + outcome.Label[1:]
				Equal(t, outcome.Label+" in the store", outcome.Stage.StoreKey, keyOf(withoutPins, counterpart))
			}
		}
	}

	single := buildStored(t, stored.Options, t.TempDir(), "steps:"+pinnedChain("q", stored.second))
	Equal(t, "after a single pin", keyOf(single, "q3"), keyOf(withoutPins, "c3"))
}

// sameInputs refuses two inputs that differ.
type sameInputs struct{}

func (sameInputs) CheckInputs(inputs map[string]*step.Planned) error {
	if inputs["x"].Key != inputs["y"].Key {
		return fmt.Errorf("%s and %s differ", inputs["x"].Label, inputs["y"].Label)
	}
	return nil
}

func TestAStepCanRefuseToMixPinnedArtifactsWithOneKey(t *testing.T) {
	const specFormat = "steps: {p: {artifact: %s}, q: {artifact: %s}, j: {uses: join, needs: {x: p, y: q}}}"
	stored := newTwins(t)
	stored.Steps["join"] = step.Define(step.Info{Name: "join", MoreInputs: true}, sameInputs{}, nothing)
	join := func(p, q string) error {
		_, err := buildWith(t, stored.Options, t.TempDir(), fmt.Sprintf(specFormat, p, q))
		return err
	}
	OK(t, join(stored.second, stored.second))
	Refused(t, join(stored.first, stored.second), "p and q differ")
}

func TestAPinnedArtifactMustExistAndHasNoSettings(t *testing.T) {
	stored := newTwins(t)
	_, err := buildWith(t, stored.Options, t.TempDir(), "steps: {p: {artifact: nothing}}")
	checkBadInput(t, err, "spec.yaml:1:23", "nothing")
	_, err = buildWith(t, stored.Options, t.TempDir(), "steps:"+pinnedChain("p", stored.first), "p.rate=1")
	checkBadInput(t, err, "p is a stored artifact", "give it uses")
}
