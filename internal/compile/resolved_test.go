package compile

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAResolvedSpecPlansTheSameWork(t *testing.T) {
	dir := t.TempDir()
	elsewhere := t.TempDir()
	Write(t, dir, "a b.dat", "1")
	Property(t, func(t *rapid.T) {
		rate := rapid.Float64Range(1e-30, 1e30).Draw(t, "rate")
		unit := rapid.SampledFrom([]string{"steps", "epochs"}).Draw(t, "unit")
		length := rapid.Int64().Draw(t, "length")
		note := rapid.StringMatching(`[ -~é]{0,8}|1e3|true|null`).Draw(t, "note")
		p := mustBuild(t, dir, "extends: base\nsteps: {a: {with: {files: a b.dat}}}",
			fmt.Sprint("a.rate=", rate),
			fmt.Sprintf("*.%s=%d", unit, length),
			fmt.Sprintf("b.extra.note=%q", note),
		)

		again := mustBuild(t, elsewhere, resolveFirst(t, p, testSteps))
		Equal(t, "the last key", keyOf(again, "b"), keyOf(p, "b"))
		checkSame(t, "outputs", again.Outputs, p.Outputs)
	})
}

func TestAResolvedSpecHasOnlyWhatItsTrialRan(t *testing.T) {
	p := mustBuild(t, t.TempDir(), withSweep("{until: a, grid: {a.rate: [3, 4]}}"))
	again := mustBuild(t, t.TempDir(), resolveFirst(t, p, testSteps))
	checkSame(t, "labels", again.Labels(), []string{"a"})
	checkSame(t, "outputs", again.Outputs, nil)
	Equal(t, "the swept value", paramsOf(t, stageOf(again, "a")).Rate, 3)
}

func TestQuotedTextArrivesAsTyped(t *testing.T) {
	const (
		lookalikes = "1.10 007 08 1e3 1_000 0x1F 1:30 true no null ~ .inf 2026-01-02 << = 1,000 *a [1]"
		specFormat = `extends: base
steps: {a: {with: {extra: {spec: %[1]s, list: [[%[1]s]]}}}}
sweep: {grid: {a.extra.swept: [%[1]s]}}`
	)
	anyText := rapid.OneOf(
		rapid.SampledFrom(strings.Fields(lookalikes)),
		rapid.String(),
		rapid.StringMatching(`[ \n\ta#:-]{0,8}`),
	)
	dir := t.TempDir()
	elsewhere := t.TempDir()
	Property(t, func(t *rapid.T) {
		typed := anyText.Draw(t, "text")
		quoted := strconv.QuoteToASCII(typed)
		want := map[string]any{"spec": typed, "list": []any{[]any{typed}}, "swept": typed, "set": typed}

		p := mustBuild(t, dir, fmt.Sprintf(specFormat, quoted), "a.extra.set="+quoted)
		stage := trialsOf(t, p).Trials[0].Stage("a").Stage
		checkSame(t, "from the spec", paramsOf(t, stage).Extra, want)

		again := mustBuild(t, elsewhere, resolveFirst(t, p, testSteps))
		checkSame(t, "from pipeline.yaml", paramsOf(t, stageOf(again, "a")).Extra, want)
	})
}
