package spec

import (
	"reflect"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// everyType has a parameter of each kind that a step can have.
type everyType struct {
	Count    int            `json:"count" min:"0"`
	Rate     float64        `json:"rate" above:"0" below:"1"`
	Note     string         `json:"note"`
	Kind     string         `json:"kind" oneof:"linear cosine"`
	On       bool           `json:"on"`
	Cutoff   *float64       `json:"cutoff"`
	Sizes    []int          `json:"sizes"`
	Pair     [2]int         `json:"pair"`
	Weights  map[string]int `json:"weights"`
	Anything any            `json:"anything"`
	File     step.File      `json:"file"`
	Box      struct {
		Width int `json:"width"`
	} `json:"box"`
}

// valueOf reads a text as a parameter of everyType.
func valueOf(t *testing.T, name, text string) (any, error) {
	t.Helper()
	params := step.ParamsOf(reflect.TypeFor[everyType]())
	value := Must(parse([]byte(text), &source{name: "spec.yaml", hasLines: true}))(t)
	return value.Value(name, *step.FindParam(params, name))
}

func TestAValueTakesItsParametersType(t *testing.T) {
	check := func(name, text string, want any) {
		t.Helper()
		checkSame(t, name+": "+text, Must(valueOf(t, name, text))(t), want)
	}
	check("count", "010", int64(10))
	check("count", "1e3", int64(1000))
	check("count", "1_000", int64(1000))
	check("count", "9007199254740993", int64(1<<53+1))
	check("rate", "'0.5'", 0.5)
	check("note", "1.10", "1.10")
	check("note", "no", "no")
	check("kind", "cosine", "cosine")
	check("on", "true", true)
	check("cutoff", "2", 2.0)
	check("cutoff", "null", nil)
	check("sizes", "3", []any{int64(3)})
	check("sizes", "null", []any{})
	check("pair", "[1, 2]", []any{int64(1), int64(2)})
	check("weights", "{CA: 2}", map[string]any{"CA": int64(2)})
	check("box", "{width: 2}", map[string]any{"width": int64(2)})
	check("file", "{}", map[string]any{})
	check("anything", "[1, 1.0, '1', true, ~]", []any{int64(1), 1.0, "1", true, nil})
	check("anything", "{a: {b: c}}", map[string]any{"a": map[string]any{"b": "c"}})
}

func TestAFileIsAPathWithOrWithoutAName(t *testing.T) {
	bare := Must(valueOf(t, "file", "md/a.xtc"))(t).(FileName)
	checkSame(t, "a path", []string{bare.Text(), bare.As}, []string{"md/a.xtc", ""})
	named := Must(valueOf(t, "file", "{path: /md/a.xtc, name: in/b.xtc}"))(t).(FileName)
	checkSame(t, "a path and a name", []string{named.Text(), named.As}, []string{"/md/a.xtc", "in/b.xtc"})
}

func TestAValueOfAnotherTypeIsRefusedAtItsPlace(t *testing.T) {
	check := func(name, text string, parts ...string) {
		t.Helper()
		_, err := valueOf(t, name, text)
		checkBadInput(t, err, parts...)
	}
	check("count", "1.5", "spec.yaml:1:1: count must be a whole number, not 1.5")
	check("count", "1e30", "whole number")
	check("count", "-1", "count must be at least 0, not -1")
	check("rate", "0", "rate must be above 0")
	check("rate", ".nan", "finite number")
	check("rate", "inf", "finite number")
	check("rate", "'0,5'", `such as 8, 0.5 or 1e-3, not "0,5"`)
	check("note", "{a: b}", "note must be text, not a mapping")
	check("note", "null", "note must be text, not nothing")
	check("note", "!!binary 6Q==", "text in UTF-8")
	check("kind", "cosin", `did you mean "cosine"?`)
	check("on", "2", "on must be true or false")
	check("on", "null", "on must be true or false")
	check("sizes", "[1, x]", "spec.yaml:1:5: each of sizes must be")
	check("sizes", "1,2", "several values go in brackets")
	check("pair", "[1]", "pair must be a list of 2 values")
	check("weights", "{CA: x, CB: y}", ":1:6: weights.CA", ":1:13: weights.CB")
	check("box", "{widht: 1}", "spec.yaml:1:2", `did you mean "width"?`)
	check("file", "[a, b]", "file must be the name of a file, not a list")
	check("file", "{name: a}", "file must be the name of a file")
	check("file", "{path: a, name: ../b}", "spec.yaml:1:17", "a relative path without ..")
}
