package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestFailedTrialsShowAtOnceAndOnlyTheyAreTriedAgain(t *testing.T) {
	d := newDesk(t)
	d.write("scan.yaml", `steps:
  a:
    uses: exec
    retries: 0
    with:
      params: {dir: `+d.dir+`}
      command:
        - sh
        - -c
        - |
          cd $LDFPG_PARAM_DIR; echo $LDFPG_PARAM_X >> tries
          test -e mended || case $LDFPG_PARAM_X in
            1) echo '{"loss": NaN}' > $LDFPG_OUT/metrics.json; exit;;
            =2) echo out of range; exit 3;;
          esac
          until test -e go; do sleep 0.05; done
          echo '{"loss": 5}' > $LDFPG_OUT/metrics.json
sweep: {grid: {a.params.x: [1, =2, 3]}, objective: a.loss}`)
	p := d.start("run", "scan.yaml", "--json", "--out", "out")
	p.untilItSays("a [a.params.x=1] failed: its metrics.json")
	p.untilItSays("a [a.params.x==2] failed: sh ended with exit status 3: out of range")
	p.until("status shows them", func() bool { return d.status("scan").Trials["failed"] == 2 && len(d.status("scan").Running) == 1 })
	Mentions(t, d.run(0, "results", "scan").stdout.String(), "running", "out of range")
	Mentions(t, d.run(0, "logs", "scan", "a").stdout.String(), "== a [a.params.x==2]", "out of range")
	d.write("go", "")
	trials := p.wait(1).trials()
	Equal(t, "ranking", []any{trials[0].Params["a.params.x"], trials[0].Rank, trials[1].Rank, trials[2].State}, []any{3.0, 1, 0, "failed"})
	rows := Must(csv.NewReader(strings.NewReader(d.run(0, "results", "scan", "--csv").stdout.String())).ReadAll())(t)
	Equal(t, "a formula stays text", rows[3][4], "'=2")
	Mentions(t, string(Read(t, d.path("out/pipeline.yaml"))), "x: 3")

	Mentions(t, d.run(1, "run", d.write("bad.yaml", "extends: scan.yaml\nsweep: {grid: {a.params.x: [1, =2]}}")).stderr.String(), "all 2 trials failed")
	OK(t, os.Rename(d.path("tries"), d.path("mended")))
	d.run(0, "resume", "scan")
	Equal(t, "tried again", slices.Sorted(slices.Values(strings.Fields(string(Read(t, d.path("tries")))))), []string{"1", "=2"})
}

func TestAGridThatGrowsRunsOnlyWhatIsNew(t *testing.T) {
	d := newDesk(t)
	scan := func(name, values string) string {
		return d.write(name+".yaml", `steps:
  a: {uses: probe, with: {tally: a.log}}
  b: {uses: probe, needs: {x: a}, with: {tally: b.log}}
sweep: {grid: {a.value: [100, 200]}, points: [{b.value: 0}, {b.gate: go, b.value: 1}, `+values+`], objective: b.sum}`)
	}
	id := strings.TrimSpace(d.run(0, "run", scan("first", ""), "--detach", "--slots", "4").stdout.String())
	t.Cleanup(func() { d.write("go", "") })
	second := d.start("run", scan("second", "{b.value: 2}"), "--json", "--slots", "4")
	second.until("all six trials have begun", func() bool { return lines(d.path("b.log")) == 6 })
	second.until("two trials of the first are done", func() bool { return d.status(id).Trials["done"] == 2 })
	finished := d.digests(".ldfpg/store/artifacts")

	d.run(0, "cancel", id)
	Mentions(t, d.run(0, "runs").stdout.String(), id, "cancelled")
	d.write("go", "")
	Equal(t, "trials", len(second.wait(0).trials()), 6)
	Equal(t, "tries of the shared stages", lines(d.path("a.log")), 2)
	Equal(t, "tries of the rest, but for the two cancelled", lines(d.path("b.log")) <= 6+2, true)
	for path, digest := range finished {
		Equal(t, "a finished file", d.digests(".ldfpg/store/artifacts")[path], digest)
	}
	Mentions(t, d.run(0, "resume", id).stderr.String(), "nothing to compute")
	Equal(t, "state", d.status(id).State, "done")
	Mentions(t, d.run(0, "plan", "second.yaml", "--mermaid").stdout.String(), "flowchart LR", `["a #91;a.value=100#93;"]:::cached`, " --> ")
}

func TestAKilledRunIsShownAsInterruptedAndLookingRevivesNothing(t *testing.T) {
	d := newDesk(t)
	p := d.gated("go")
	p.until("the step ran", func() bool { return lines(d.path("go.log")) == 1 })
	p.kill()
	d.write("go", "")
	Equal(t, "state", d.status("go").State, "interrupted")
	d.run(0, "artifacts", "gc", "--days", "0", "--yes")
	Equal(t, "tries", lines(d.path("go.log")), 1)
	Mentions(t, d.run(0, "resume", "go").stderr.String(), "b          done")
}

func TestTrainingsStopEarlyAndGoOnBitForBit(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	d.write("base.yaml", fmt.Sprintf(`steps:
  frames: {uses: frames, with: {topology: %s, trajectories: %s}}
  encoder: {uses: chebnet, needs: {frames: frames}, with: {train_steps: 90, batch: 2, rate_schedule: constant}}
outputs: {w: encoder/weights.safetensors}
`, topology, trajectory))
	trials := d.run(0, "run", "--json", d.write("scan.yaml", `extends: base.yaml
sweep: {grid: {encoder.learning_rate: [1e-5, 1e-2, 1e-4]}, objective: encoder.held_out.loss, early_stopping: {step: encoder, rungs: 2}}`)).trials()
	Equal(t, "steps", []float64{trials[0].Metrics["encoder.train_steps"], trials[1].Metrics["encoder.train_steps"]}, []float64{90, 30})
	Equal(t, "the best, and the next", []any{trials[0].Params["encoder.learning_rate"], trials[1].State}, []any{0.01, "stopped"})

	stopped := []string{"--set", "encoder.learning_rate=1e-4"}
	Mentions(t, d.run(0, with(stopped, "run", "base.yaml")...).stderr.String(), "resumed from the checkpoint at step 30")
	d.run(0, "artifacts", "name", "base:encoder", "short")
	longer := d.write("longer.yaml", "extends: base.yaml\nsteps: {longer: {init_from: encoder, with: {train_steps: 120, learning_rate: 1e-4}}, encoder: {artifact: short}}\noutputs: {w: longer/weights.safetensors}")
	Mentions(t, d.run(0, "run", longer, "--out", "longer").stderr.String(), "resumed from the checkpoint at step 90")
	Mentions(t, d.run(0, "plan", "longer/pipeline.yaml").stdout.String(), "0 to run")
	d.run(0, with(stopped, "run", "base.yaml", "--set", "encoder.train_steps=120", "--home", "other", "--out", "unbroken")...)
	Equal(t, "weights", slices.Equal(Read(t, d.path("longer/w")), Read(t, d.path("unbroken/w"))), true)
	Mentions(t, d.run(1, "run", longer, "--set", "longer.train_steps=50").stderr.String(), "past this training's 50")
}

// scans gives the trials of each of the paper's scans.
var scans = map[string]int{"encoders": 27, "decoders": 150, "diffusion": 90, "conditioner": 5, "conditioner-residue": 6}

func TestThePapersScansShareTheirStages(t *testing.T) {
	topology, _ := Example(t)
	for name, want := range map[string]map[string]int{
		"encoders": {"encoder": 27, "decoder": 0}, "decoders": {"encoder": 3, "decoder": 150, "diffusion": 0},
		"diffusion": {"frames": 1, "encoder": 3, "decoder": 3, "diffusion": 90}, "conditioner": {"pool": 1}, "conditioner-residue": {"pool": 2},
	} {
		var planned struct {
			Trials []any
			Steps  []struct {
				Label  string
				Stages int
			}
		}
		newDesk(t).run(0, "plan", "scans/"+name, "--json", "--set", "frames.topology="+topology).decode(&planned)
		Equal(t, name+": trials", len(planned.Trials), scans[name])
		for _, s := range planned.Steps {
			if stages, ok := want[s.Label]; ok {
				Equal(t, name+": "+s.Label, s.Stages, stages)
			}
		}
	}
}

func TestAScanOfTrainingsScoresEachTrialBeforeItTrainsTheNext(t *testing.T) {
	d := newDesk(t)
	Mentions(t, d.run(2, "results", "scan").stderr.String(), "has no runs", "--store")
	d.write("scan.yaml", "extends: tuned\nsweep: {grid: {diffusion.width: [16, 32]}}")
	d.run(0, slices.Concat([]string{"run", "scan.yaml", "--slots", "1"}, exampleFrames(t), sets("*.train_steps=10", "frames.stride=20", "sample.samples=8"))...)
	var artifacts []struct{ Step string }
	d.run(0, "artifacts", "ls", "--json").decode(&artifacts)
	var order []string
	for _, a := range artifacts {
		if a.Step == "sample" || a.Step == "score" {
			order = append(order, a.Step)
		}
	}
	Equal(t, "the order of the stages", order, []string{"sample", "score", "sample", "score"})
	Mentions(t, d.run(2, "artifacts", "show", "scan:smaple").stderr.String(), `no step "smaple"`, "sample")
	Mentions(t, d.run(2, "artifacts", "name", "scan", "mine").stderr.String(), "scan:sample")
	Mentions(t, d.run(2, "results", "scan.yaml").stderr.String(), "its runs, which is scan")
	Mentions(t, d.run(2, "steps", "encoder").stderr.String(), "ldfpg steps chebnet")
	Mentions(t, d.run(2, "sample", "s3://lab/mine", "--out", "more.xtc").stderr.String(), "--store")
	Mentions(t, d.run(0, "sample", "scan:sample", "-n", "2", "--out", "more.xtc").stderr.String(), "--seed", "--out-top")
	d.write("own.yaml", "extends: scan.yaml\nsteps: {own: {uses: exec, with: {command: [sh, -c, 'echo {\\\"nm\\\": 7} > $LDFPG_OUT/metrics.json']}}}")
	own := d.run(0, slices.Concat([]string{"run", "own.yaml"}, exampleFrames(t), sets("*.train_steps=10", "frames.stride=20", "sample.samples=8"))...)
	Mentions(t, own.stdout.String(), "own.nm")
}
