package spec

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestANewTemplateHasDefaults(t *testing.T) {
	s := mustLoad(t, "steps: {a: {uses: source}}")
	checkSame(t, "a", flatten(s.Find("a")), flatTemplate{Uses: "source", Version: 1, Retries: 2})
}

func TestATemplateIsLaidOverTheInheritedOne(t *testing.T) {
	// Each case has the body of b, and what that changes in the recipe's b.
	cases := map[string]func(b *flatTemplate){
		"":                   func(*flatTemplate) {},
		"{uses: train}":      func(*flatTemplate) {},
		"{with: {rate: 3}}":  func(b *flatTemplate) { b.Settings = []string{"rate=2", "rate=3"} },
		"{needs: {more: a}}": func(b *flatTemplate) { b.Needs["more"] = "a" },
		"{needs: {data: c}}": func(b *flatTemplate) { b.Needs["data"] = "c" },
		"{needs: {data: ~}}": func(b *flatTemplate) { b.Needs = nil },
		"{init_from: a}":     func(b *flatTemplate) { b.Needs[InitFrom] = "a" },
		"{queue: lab}":       func(b *flatTemplate) { b.Queue = "lab" },
		"{version: 4}":       func(b *flatTemplate) { b.Version = 4 },
		"{retries: 0}":       func(b *flatTemplate) { b.Retries = 0 },
		"{timeout: 90s}":     func(b *flatTemplate) { b.Timeout = "1m30s" },
		"{with: {n: 1}, uses: other}": func(b *flatTemplate) {
			b.Uses = "other"
			b.Settings = []string{"n=1"}
		},
		"{artifact: best}": func(b *flatTemplate) {
			*b = flatTemplate{Artifact: "best", Queue: "gpu", Version: 1, Retries: 5}
		},
	}
	for body, change := range cases {
		want := flatTemplate{
			Uses:     "train",
			Needs:    map[string]string{"data": "a"},
			Settings: []string{"rate=2"},
			Queue:    "gpu",
			Version:  1,
			Retries:  5,
		}
		change(&want)
		s := mustLoad(t, "extends: base\nsteps:\n  b: "+body)
		checkSame(t, "b: "+body, flatten(s.Find("b")), want)
	}
}

func TestUsesUndoesAnInheritedArtifact(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "pinned.yaml", "steps: {a: {artifact: best}}")
	s := Must(load(t, dir, "extends: pinned.yaml\nsteps: {a: {uses: source}}"))(t)
	checkSame(t, "a", flatten(s.Find("a")), flatTemplate{Uses: "source", Version: 1, Retries: 2})
}

func TestInitFromCopiesTheTrainingThatItContinues(t *testing.T) {
	s := mustLoad(t, "extends: base\nsteps: {c: {with: {rate: 9}, init_from: b}}")
	checkSame(t, "c", flatten(s.Find("c")), flatTemplate{
		Uses:     "train",
		Needs:    map[string]string{"data": "a", InitFrom: "b"},
		Settings: []string{"rate=2", "rate=9"},
		Queue:    "gpu",
		Version:  1,
		Retries:  2,
	})
	checkSame(t, "the settings of b", flatten(s.Find("b")).Settings, []string{"rate=2"})

	s = mustLoad(t, "extends: base\nsteps: {c: {init_from: b, needs: {data: d}, queue: lab}}")
	Equal(t, "its own input", s.Find("c").Needs["data"].From.Text(), "d")
	Equal(t, "its own queue", s.Find("c").Queue, "lab")
}

func TestMergedEntriesComeFirstAndYieldToOwnOnes(t *testing.T) {
	s := mustLoad(t, `
x-first: &first {rate: 1, width: 1}
x-second: &second {width: 2, depth: 2}
steps: {a: {uses: source, with: {rate: 3, <<: [*first, *second]}}}`)
	checkSame(t, "settings", flatten(s.Find("a")).Settings, []string{"width=1", "depth=2", "rate=3"})
}

func outputsOf(s *Spec) []string {
	var outputs []string
	for _, o := range s.Outputs {
		outputs = append(outputs, o.Name+" is "+o.File+" of "+o.Label)
	}
	return outputs
}

func TestNullRemovesATemplateWithItsOutputs(t *testing.T) {
	s := mustLoad(t, "extends: base\nsteps: {b: null}")
	checkSame(t, "labels", s.Labels(), []string{"a"})
	checkSame(t, "outputs", outputsOf(s), []string{"data is data.bin of a"})
}

func TestOutputsAreAddedReplacedAndRemoved(t *testing.T) {
	s := mustLoad(t, "extends: base\noutputs: {model: a/other.bin, data: null, logs/b.txt: b/sub/log}")
	checkSame(t, "outputs", outputsOf(s), []string{"model is other.bin of a", "logs/b.txt is sub/log of b"})
}

func TestFaultsOfTemplatesAndOutputs(t *testing.T) {
	a := func(keys string) string { return "steps:\n  a: {uses: any, " + keys + "}" }
	outputs := func(entry string) string { return "extends: base\noutputs: {" + entry + "}" }
	checkRefusals(t,
		refuse("steps: {../a: {uses: any}}", "spec.yaml:1:9", "label cannot be", "starting with a letter"),
		refuse("steps: {"+strings.Repeat("a", 65)+": {uses: any}}", "spec.yaml:1:9", "up to 64"),
		refuse("steps: {a: {retries: 1}}", "spec.yaml:1:9", "does not say what it runs", "add uses"),
		refuse("steps: {a: any}", "spec.yaml:1:12", "step a must be a mapping"),
		refuse("steps: {a: {uses: [any]}}", "spec.yaml:1:19", "uses must be text"),
		refuse("extends: base\nsteps: {bb: {with: {rate: 1}}}", "spec.yaml:2:9", `did you mean "b"?`),
		refuse(a("need: {}"), "spec.yaml:2:18", `step a has no key "need"`, `did you mean "needs"?`),
		refuse(a("needs: {1x: b}"), "spec.yaml:2:26", "an input's name cannot be"),
		refuse(a("needs: {x: [b]}"), "spec.yaml:2:29", "label cannot be a list"),
		refuse(a("with: [1]"), "spec.yaml:2:24", "with must be a mapping"),
		refuse(a("queue: a/b"), "spec.yaml:2:25", "a queue's name cannot be"),
		refuse(a("version: 0"), "spec.yaml:2:27", "version must be at least 1"),
		refuse(a("retries: 1001"), "spec.yaml:2:27", "retries must be", "1000"),
		refuse(a("timeout: 5"), "spec.yaml:2:27", "such as 90s"),
		refuse(a("timeout: 0s"), "spec.yaml:2:27", "such as 90s"),
		refuse(outputs("../x: a/m"), "spec.yaml:2:11", "within the output folder"),
		refuse(outputs("pipeline.yaml: a/m"), "spec.yaml:2:11", "other than pipeline.yaml"),
		refuse(outputs("x: a"), "spec.yaml:2:14", "STEP/FILE"),
		refuse(outputs("x: a/../m"), "spec.yaml:2:14", "STEP/FILE"),
	)
}

func TestAResolvedSpecHasEveryKeyAndReadsBack(t *testing.T) {
	resolved := Resolved{
		Name: "no",
		Templates: []ResolvedTemplate{
			{Label: "a", Artifact: "best"},
			{
				Label:   "b",
				Uses:    "train",
				Needs:   map[string]string{"data": "a", InitFrom: "a"},
				With:    map[string]any{"rate": json.Number("1e-3"), "note": " indented"},
				Queue:   "lab",
				Version: 3,
				Retries: 1,
				Timeout: time.Hour,
			},
		},
		Outputs: map[string]string{"model": "b/model.bin"},
	}
	text := string(Must(resolved.YAML())(t))
	checkSame(t, "text", text, `name: "no"
steps:
  a:
    artifact: best
    retries: 0
  b:
    uses: train
    init_from: a
    needs: {data: a}
    with:
      note: " indented"
      rate: 0.001
    queue: lab
    version: 3
    retries: 1
    timeout: 1h0m0s
outputs:
  model: b/model.bin
`)
	for _, key := range templateKeys {
		Mentions(t, text, "    "+key.name+":")
	}
	checkSame(t, "b as it is read back", flatten(mustLoad(t, text).Find("b")), flatTemplate{
		Uses:     "train",
		Needs:    map[string]string{"data": "a", InitFrom: "a"},
		Settings: []string{"note= indented", "rate=0.001"},
		Queue:    "lab",
		Version:  3,
		Retries:  1,
		Timeout:  "1h0m0s",
	})
}
