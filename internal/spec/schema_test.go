package spec

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func testSteps(t *testing.T) step.Registry {
	run := func(context.Context, *step.Job, everyType) error { return nil }
	defaults := everyType{Count: 4, Rate: 0.5, Kind: "linear"}
	return Must(step.NewRegistry(
		step.Define(step.Info{Name: "source", Doc: "Reads data."}, defaults, run),
		step.Define(step.Info{Name: "train"}, defaults, run),
	))(t)
}

// asJSON returns a value as the validator takes it.
func asJSON(t *testing.T, value any) any {
	encoded := Must(json.Marshal(value))(t)
	return Must(jsonschema.UnmarshalJSON(bytes.NewReader(encoded)))(t)
}

// newValidator returns a function that checks a spec's text against the schema, as an editor does.
func newValidator(t *testing.T) func(text string) error {
	schema := Must(Schema(testSteps(t), testRecipes))(t)
	compiler := jsonschema.NewCompiler()
	OK(t, compiler.AddResource("schema.json", asJSON(t, schema)))
	compiled := Must(compiler.Compile("schema.json"))(t)
	return func(text string) error {
		var document any
		OK(t, yaml.Unmarshal([]byte(text), &document))
		return compiled.Validate(asJSON(t, document))
	}
}

func checkAccepted(t *testing.T, what string, err error, want bool) {
	t.Helper()
	if accepted := err == nil; accepted != want {
		t.Errorf("%s: accepted is %v, want %v (%v)", what, accepted, want, err)
	}
}

// examples has, for each key of one kind of mapping, a value that is right and one that is wrong.
type examples map[string]struct{ right, wrong string }

// checkKeys tries every key of a table on the parser and on the schema. within puts a mapping's
// entry into a spec.
func checkKeys[T any](t *testing.T, keys keyTable[T], within func(entry string) string, values examples) {
	t.Helper()
	validate := newValidator(t)
	check := func(entry string, want bool) {
		t.Helper()
		text := within(entry)
		_, err := load(t, t.TempDir(), text)
		checkAccepted(t, "the parser on "+text, err, want)
		checkAccepted(t, "the schema on "+text, validate(text), want)
	}
	Equal(t, "keys with examples", len(values), len(keys))
	for _, key := range keys {
		check(key.name+": "+values[key.name].right, true)
		check(key.name+": "+values[key.name].wrong, false)
	}
	check("unknown: 1", false)
	check("x-note: 1", true)
}

func TestTheSchemaAndTheParserAgreeOnEveryKey(t *testing.T) {
	// A mapping's own entry replaces a merged one, so any key can be tried beside the required ones.
	inSpec := func(entry string) string { return "{<<: {extends: base}, " + entry + "}" }
	checkKeys(t, specKeys, inSpec, examples{
		"name":    {"wide", "[wide]"},
		"extends": {"base", "[base]"},
		"steps":   {"{c: {uses: source}, b: null}", "[c]"},
		"outputs": {"{m: a/m, model: null}", "{m: [a/m]}"},
		"sweep":   {"[{seeds: 2}, {}]", "grid"},
	})

	inTemplate := func(entry string) string { return "{extends: base, steps: {b: {" + entry + "}}}" }
	checkKeys(t, templateTable(), inTemplate, examples{
		"uses":      {"source", "[source]"},
		"artifact":  {"best", "{name: best}"},
		"init_from": {"a", "[a]"},
		"needs":     {"{x: a, data: null}", "[a]"},
		"with":      {"{rate: 0.1}", "[rate]"},
		"queue":     {"lab", "7"},
		"version":   {"2", "1.5"},
		"retries":   {"0", "many"},
		"timeout":   {"30m", "30"},
	})

	inRound := func(entry string) string { return withSweep("{" + entry + "}") }
	checkKeys(t, roundKeys, inRound, examples{
		"name":           {"wide", "[wide]"},
		"grid":           {"{a.x: [1, 2], a.y: 1}", "[a.x]"},
		"zip":            {"[{a.x: [1]}, {a.y: [1]}]", "[a.x]"},
		"points":         {"[{a.x: 1}, {}]", "[1]"},
		"exclude":        {"{a.x: 1}", "a.x"},
		"seeds":          {"[1, 7]", "some"},
		"search":         {"{trials: 1, space: {a.x: [1]}}", "tpe"},
		"early_stopping": {"{step: b}", "b"},
		"until":          {"a", "[a]"},
		"keep":           {"2", "all"},
		"objective":      {"b.loss", "[b.loss]"},
	})

	inObjective := func(entry string) string { return inRound("objective: {" + entry + "}") }
	checkKeys(t, objectiveKeys, inObjective, examples{
		"metric":      {"b.loss", "[b.loss]"},
		"goal":        {"max", "best"},
		"min_novelty": {"0.5", "high"},
	})

	inSearch := func(entry string) string {
		return inRound("search: {<<: {trials: 1, space: {a.x: [1]}}, " + entry + "}")
	}
	checkKeys(t, searchKeys, inSearch, examples{
		"method": {"random", "bayes"},
		"trials": {"9", "0.5"},
		"seed":   {"-3", "lucky"},
		"space":  {"{a.x: {min: 0, max: 1}}", "[a.x]"},
	})

	inEarlyStopping := func(entry string) string {
		return inRound("early_stopping: {<<: {step: b}, " + entry + "}")
	}
	checkKeys(t, earlyStoppingKeys, inEarlyStopping, examples{
		"step":   {"a", "[a]"},
		"rungs":  {"2", "two"},
		"factor": {"2", "2.5"},
		"with":   {"{b.x: 1}", "b.x"},
	})
}

func TestTheSchemaAndTheParserAgreeOnParameters(t *testing.T) {
	validate := newValidator(t)
	for name, values := range (examples{
		"count":   {"0", "-1"},
		"rate":    {"0.5", "1"},
		"note":    {"1.10", "[x]"},
		"kind":    {"cosine", "square"},
		"on":      {"true", "2"},
		"cutoff":  {"null", "far"},
		"sizes":   {"3", "[1.5]"},
		"pair":    {"[1, 2]", "[1, 2, 3]"},
		"weights": {"{CA: 1}", "{CA: x}"},
		"file":    {"{path: a, name: b}", "{path: a, size: 1}"},
		"box":     {"{width: 1}", "{height: 1}"},
	}) {
		for value, want := range map[string]bool{values.right: true, values.wrong: false} {
			entry := name + ": " + value
			_, err := valueOf(t, name, value)
			checkAccepted(t, "the parser on "+entry, err, want)

			named := "steps: {c: {uses: source, with: {" + entry + "}}}"
			checkAccepted(t, "the schema on "+named, validate(named), want)
			inherited := "extends: base\nsteps: {b: {with: {" + entry + "}}}"
			checkAccepted(t, "the schema on "+inherited, validate(inherited), want)
		}
	}
	// A template that names a step of its own is not held to the recipe's.
	OK(t, validate("extends: base\nsteps: {b: {uses: theirs, with: {rate: fast}}}"))
}

func TestTheSchemaOffersNamesAndDefaults(t *testing.T) {
	schema := Must(Schema(testSteps(t), testRecipes))(t)
	Mentions(t, string(Must(json.Marshal(schema))(t)),
		`"examples":["base"]`,
		`"examples":["source","train"]`,
		`"description":"Reads data."`,
		`"count":{"default":4,"minimum":0,"type":"integer"}`,
	)
}
