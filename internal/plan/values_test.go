package plan

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func numbers(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = strconv.Itoa(i + 1)
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func TestALongValueCannotBeMultiplied(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("x", 1<<20)
	aliases := func(n int) string { return "[&s " + long + strings.Repeat(", *s", n-1) + "]" }
	extra := func(name, value string) string { return "steps: {a: {with: {extra: {" + name + ": " + value + "}}}}\n" }
	Write(t, dir, "parent.yaml", "extends: base\n"+extra("p", aliases(10)))
	many, continued := "steps:\n", "extends: base\nsteps:\n  b: {with: {extra: {p: "+long+"}}}\n"
	for i := range 20 {
		many += fmt.Sprintf("  s%d: {uses: source}\n", i)
		continued += fmt.Sprintf("  s%d: {init_from: b}\n", i)
	}
	const ofSpec, ofSweep = "16 MiB of text", "the limit is 64 MiB"
	for name, c := range map[string]struct{ text, set, want string }{
		"aliases":    {"extends: base\n" + extra("p", aliases(20)), "", ofSpec},
		"extends":    {"extends: parent.yaml\n" + extra("q", aliases(10)), "", ofSpec},
		"--set":      {"extends: parent.yaml", "a.extra.q=" + aliases(10), ofSpec},
		"every step": {many, "*.extra.p=" + long, ofSpec},
		"init_from":  {continued, "", ofSpec},
		"grid":       {"extends: base\n" + extra("p", long) + "sweep: {grid: {a.steps: " + numbers(300) + "}}", "", ofSweep},
		"seeds":      {"extends: base\n" + extra("p", long) + "sweep: {seeds: 300}", "", ofSweep},
		"swept":      {"extends: base\nsweep: {grid: {a.extra.p: [" + long + "], b.steps: " + numbers(300) + "}}", "", ofSweep},
		"search":     {"extends: base\nsweep: {objective: b.x, search: {trials: 300, space: {b.extra.p: [" + long + "]}}}", "", ofSweep},
		"rounds":     {"extends: base\nsweep: [{objective: b.x, grid: {a.extra.p: [" + long + "]}}, {seeds: 300}]", "", ofSweep},
		"target":     {"extends: base\nsweep: {grid: {a.extra" + strings.Repeat(".p", 200) + ": [1]}}", "", "STEP.PARAM"},
	} {
		t.Run(name, func(t *testing.T) {
			var sets []string
			if c.set != "" {
				sets = append(sets, c.set)
			}
			_, err := build(t, dir, c.text, sets...)
			Refused(t, err, c.want)
			Equal(t, "a short message about bad input", step.IsBadInput(err) && len(err.Error()) < 1000, true)
		})
	}
	// A stage that all trials share counts once.
	Must(build(t, dir, "extends: base\n"+extra("p", long)+"sweep: {grid: {b.steps: "+numbers(300)+"}}"))(t)
}

func TestANumberWithACommaIsNotTakenForTwo(t *testing.T) {
	for _, value := range []string{
		"[1,000, 2,000]", "[10,000]", "[1,000,2,000]", "[500, 1,500]", "[1,250,500.5, 2]", "[0,05]", "[0,5, 1]", "[1,5, 2,5]",
		"[-1,000]", "{n: 1,500}", "{n: 0,5, m: 2}", "[{n: [é, 2,000]}]",
	} {
		_, err := build(t, t.TempDir(), "extends: base\nsweep:\n  points:\n    - a.extra.p: "+value)
		Refused(t, err, "spec.yaml:4:", "no comma")
		_, err = build(t, t.TempDir(), "extends: base", "a.extra.p="+value)
		Refused(t, err, "--set", "no comma")
	}
	for _, value := range []string{
		"[1,2,3]", "[100,200,300]", "[0,100]", "[001,002,010]", "[1, 000]", "[32,64,128, 256]", "[0.1,0.05]", "[[1,20], [2,30]]",
		"['1,000']", "{1: 2,3: 4}", "[1000,2000, 3000]",
	} {
		Must(build(t, t.TempDir(), "extends: base", "a.extra.p="+value))(t)
	}
}

func TestQuotedTextArrivesAsTyped(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	lookalikes := rapid.SampledFrom(strings.Fields("1.10 007 08 1e3 1_000 0x1F 1:30 true no null ~ .inf 2026-01-02 << = 1,000 *a [1]"))
	anyText := rapid.OneOf(lookalikes, rapid.String(), rapid.StringMatching(`[ \n\ta#:-]{0,8}`))
	Property(t, func(t *rapid.T) {
		typed := anyText.Draw(t, "text")
		quoted := strconv.QuoteToASCII(typed)
		p := Must(build(t, dir, "extends: base\nsteps: {a: {with: {extra: {spec: "+quoted+", list: [["+quoted+"]]}}}}\n"+
			"sweep: {grid: {a.extra.swept: ["+quoted+"]}}", "a.extra.set="+quoted))(t)
		trial := planned(t, p).Trials[0]
		want := map[string]any{"spec": typed, "list": []any{[]any{typed}}, "swept": typed, "set": typed}
		Equal(t, "from the spec", paramsOf(t, trial.Stage("a").Stage).Extra, want)
		again := Must(build(t, elsewhere, string(Must(p.Resolved(trial, testSteps))(t))))(t)
		Equal(t, "from pipeline.yaml", paramsOf(t, stageOf(again, "a")).Extra, want)
	})
}
