package compile

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestALongValueCannotBeMultiplied(t *testing.T) {
	const (
		specLimit  = "16 MiB of text"
		sweepLimit = "the limit is 64 MiB"
	)
	long := strings.Repeat("x", 1<<20)
	aliases := func(n int) string { return "[&s " + long + strings.Repeat(", *s", n-1) + "]" }
	extra := func(name, value string) string {
		return "\nsteps: {a: {with: {extra: {" + name + ": " + value + "}}}}"
	}
	twentyTemplates := func(body string) string {
		var lines string
		for i := range 20 {
			lines += fmt.Sprintf("\n  s%d: %s", i, body)
		}
		return lines
	}
	dir := t.TempDir()
	Write(t, dir, "parent.yaml", "extends: base"+extra("p", aliases(10)))

	check := func(name, want, text string, sets ...string) {
		t.Run(name, func(t *testing.T) {
			_, err := build(t, dir, text, sets...)
			checkBadInput(t, err, want)
			Equal(t, "the message is short", len(err.Error()) < 1000, true)
		})
	}
	check("aliases", specLimit, "extends: base"+extra("p", aliases(20)))
	check("extends", specLimit, "extends: parent.yaml"+extra("q", aliases(10)))
	check("--set", specLimit, "extends: parent.yaml", "a.extra.q="+aliases(10))
	check("every step", specLimit, "steps:"+twentyTemplates("{uses: source}"), "*.extra.p="+long)
	check("init_from", specLimit,
		"extends: base\nsteps:\n  b: {with: {extra: {p: "+long+"}}}"+twentyTemplates("{init_from: b}"))

	many := countTo(300)
	check("grid", sweepLimit, withSweep("{grid: {a.steps: "+many+"}}")+extra("p", long))
	check("seeds", sweepLimit, withSweep("{seeds: 300}")+extra("p", long))
	check("swept", sweepLimit, withSweep("{grid: {a.extra.p: ["+long+"], b.steps: "+many+"}}"))
	check("search", sweepLimit,
		withSweep("{objective: b.x, search: {trials: 300, space: {b.extra.p: ["+long+"]}}}"))
	check("rounds", sweepLimit, withSweep("[{objective: b.x, grid: {a.extra.p: ["+long+"]}}, {seeds: 300}]"))
	check("target", "STEP.PARAM", withSweep("{grid: {a.extra"+strings.Repeat(".p", 200)+": [1]}}"))

	// A stage that all trials share counts once.
	mustBuild(t, dir, withSweep("{grid: {b.steps: "+many+"}}")+extra("p", long))
}
