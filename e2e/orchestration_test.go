package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAFailureStopsOnlyWhatDependsOnIt(t *testing.T) {
	d := NewDesk(t)
	d.Env = []string{"LDFPG_HOME=" + d.Path("odd ?#% home")}
	d.Write("spec.yaml", `steps:
  flaky: {uses: probe, with: {value: 1, fail: 1, tally: flaky.log}}
  sum: {uses: probe, needs: {a: flaky, b: flaky}, with: {value: 10}}
  broken: {uses: probe, with: {fail: 2, tally: broken.log}, retries: 1}
  after: {uses: probe, needs: {a: broken}}
  buggy: {uses: probe, with: {panic: true, tally: buggy.log}}
  slow: {uses: probe, with: {gate: never}, timeout: 1s, retries: 0}
`)
	run := Args{"run", "spec.yaml", "--json"}
	p := d.Exits(Failure, run...)
	p.Says("broken failed: a passing fault")
	p.Says("a bug in a plugin")
	p.Says("slow failed: it ran past its timeout of 1s")
	trial := p.Trial()
	Equal(t, "states", trial.States(), map[string]string{
		"flaky":  "done",
		"sum":    "done",
		"broken": "failed",
		"after":  "skipped",
		"buggy":  "failed",
		"slow":   "failed",
	})
	Equal(t, "metric", trial.Metrics["sum.sum"], 12)
	Equal(t, "attempts at flaky", d.Lines("flaky.log"), 2)
	Equal(t, "attempts at broken", d.Lines("broken.log"), 2)
	Equal(t, "attempts at buggy", d.Lines("buggy.log"), 1)

	d.Write("never", "")
	mended := run.Set("buggy.panic=false", "buggy.value=3")
	states := d.Run(mended...).Trial().States()
	Equal(t, "sum in the second run", states["sum"], "cached")
	Equal(t, "after in the second run", states["after"], "done")
}

func TestAFileThatChangesAfterPlanningFailsItsStage(t *testing.T) {
	d := NewDesk(t)
	d.Write("input.txt", "before")
	spec := d.Write("spec.yaml", "steps: {a: {uses: probe, with: {reads: input.txt, gate: go}}}")
	p := d.Start("run", spec)
	p.UntilItSays("started")
	d.Write("input.txt", "after")
	d.Write("go", "")
	p.Wait(BadInput).Says("input.txt changed")
	Equal(t, "artifacts", d.Glob(".ldfpg/store/artifacts/*/manifest.json"), nil)
}

func TestADamagedArtifactIsComputedAgain(t *testing.T) {
	d := NewDesk(t)
	spec := d.Write("spec.yaml", `steps: {a: {uses: probe, with: {value: 4}}}
outputs: {m.json: a/metrics.json}`)
	run := Args{"run", spec, "--json", "--out", "out"}
	storedFile := func(p *Process) string { return filepath.Join(p.Trial().Folder("a"), "metrics.json") }

	p := d.Run(run...)
	good := d.Read(storedFile(p))
	damage := func(path string) {
		d.Remove(path) // A stored file is read-only.
		d.Write(path, strings.Replace(good, "4", "5", 1))
	}

	// A missing file is noticed.
	d.Remove(storedFile(p))
	p = d.Run(run...)
	p.Says("missing or damaged")

	// A changed file is noticed before it is written among the results.
	damage(storedFile(p))
	p = d.Run(run...)
	p.Says("metrics.json", "computing it again")
	Equal(t, "output", d.Read("out/m.json"), good)

	// It is also noticed by verify, and before the next stage reads it.
	damage(storedFile(p))
	d.Exits(Failure, "artifacts", "verify").Prints("metrics.json", "1 damaged")
	d.Exits(Failure, "artifacts", "verify", "spec:a").Prints("1 damaged")
	more := d.Write("more.yaml", "extends: spec.yaml\nsteps: {b: {uses: probe, needs: {x: a}}}")
	p = d.Run("run", more, "--json")
	p.Says("computing it again")
	Equal(t, "what the next stage got", p.Trial().Metrics["b.sum"], 4)
	d.Run("artifacts", "verify")
}

func TestTheSameCommandTwiceComputesOnce(t *testing.T) {
	d := NewDesk(t)
	first := d.StartGated("go")
	first.UntilItSays("started")
	second := d.StartGated("go")
	second.UntilItSays("waiting")
	d.Write("go", "")
	first.Wait(Success)
	second.Wait(Success)
	Equal(t, "attempts", d.Lines("go.log"), 1)
}

func TestAKilledRunIsShownAsInterruptedAndLookingRevivesNothing(t *testing.T) {
	d := NewDesk(t)
	p := d.StartGated("go")
	p.UntilLines("go.log", 1)
	p.Kill()
	d.Write("go", "")
	Equal(t, "state", d.Status("go").State, "interrupted")
	d.Run("artifacts", "gc", "--days", "0", "--yes")
	Equal(t, "attempts", d.Lines("go.log"), 1)
	d.Run("resume", "go").Says("b          done")
}
