package e2e

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestFailedTrialsShowAtOnceAndOnlyTheyAreTriedAgain(t *testing.T) {
	d := NewDesk(t)
	// Until there is a file "mended", the first two trials fail. The third waits for the file "go".
	// The second has a value that a spreadsheet would take for a formula.
	d.Write("scan.yaml", `steps:
  a:
    uses: exec
    retries: 0
    with:
      params: {dir: `+d.Dir+`}
      command:
        - sh
        - -c
        - |
          cd $LDFPG_PARAM_DIR
          echo $LDFPG_PARAM_X >> attempts
          test -e mended || case $LDFPG_PARAM_X in
            1) echo '{"loss": NaN}' > $LDFPG_OUT/metrics.json; exit;;
            =2) echo out of range; exit 3;;
          esac
          until test -e go; do sleep 0.05; done
          echo '{"loss": 5}' > $LDFPG_OUT/metrics.json
sweep: {grid: {a.params.x: [1, =2, 3]}, objective: a.loss}`)
	p := d.Start("run", "scan.yaml", "--json", "--out", "out")
	p.UntilItSays("a [a.params.x=1] failed: its metrics.json")
	p.UntilItSays("a [a.params.x==2] failed: sh ended with exit status 3: out of range")
	p.Until("status shows them", func() bool {
		status := d.Status("scan")
		return status.Trials["failed"] == 2 && len(status.Running) == 1
	})
	d.Run("results", "scan").Prints("running", "out of range")
	d.Run("logs", "scan", "a").Prints("== a [a.params.x==2]", "out of range")

	d.Write("go", "")
	trials := p.Wait(Failure).Trials()
	Equal[any](t, "the best trial's value", trials[0].Params["a.params.x"], 3.0)
	Equal(t, "the best trial's rank", trials[0].Rank, 1)
	Equal(t, "the rank of a failed trial", trials[1].Rank, 0)
	Equal(t, "the last trial's state", trials[2].State, "failed")
	table := d.Run("results", "scan", "--csv").Stdout()
	rows := Must(csv.NewReader(strings.NewReader(table)).ReadAll())(t)
	Equal(t, "a formula stays text", rows[3][4], "'=2")
	Mentions(t, d.Read("out/pipeline.yaml"), "x: 3")

	allBad := d.Write("bad.yaml", "extends: scan.yaml\nsweep: {grid: {a.params.x: [1, =2]}}")
	d.Exits(Failure, "run", allBad).Says("all 2 trials failed")

	d.Remove("attempts")
	d.Write("mended", "")
	d.Run("resume", "scan")
	attempted := strings.Fields(d.Read("attempts"))
	slices.Sort(attempted)
	Equal(t, "attempted again", attempted, []string{"1", "=2"})
}

func TestAGridThatGrowsRunsOnlyWhatIsNew(t *testing.T) {
	const spec = `steps:
  a: {uses: probe, with: {tally: a.log}}
  b: {uses: probe, needs: {x: a}, with: {tally: b.log}}
sweep:
  grid: {a.value: [100, 200]}
  objective: b.sum
  points:
    - {b.value: 0}
    - {b.gate: go, b.value: 1}
`
	d := NewDesk(t)
	firstSpec := d.Write("first.yaml", spec)
	secondSpec := d.Write("second.yaml", spec+"    - {b.value: 2}\n")

	detached := d.Run("run", firstSpec, "--detach", "--slots", "4")
	t.Cleanup(func() { d.Write("go", "") }) // The detached run must end even if the test fails.
	first := strings.TrimSpace(detached.Stdout())
	second := d.Start("run", secondSpec, "--json", "--slots", "4")
	second.UntilLines("b.log", 6)
	second.Until("two trials of the first are done", func() bool {
		return d.Status(first).Trials["done"] == 2
	})
	finished := d.Digests(".ldfpg/store/artifacts")

	d.Run("cancel", first)
	d.Run("runs").Prints(first, "cancelled")
	d.Write("go", "")
	Equal(t, "trials", len(second.Wait(Success).Trials()), 6)
	Equal(t, "attempts at the shared stages", d.Lines("a.log"), 2)
	Expect(t, "only the two cancelled stages were attempted again", d.Lines("b.log") <= 6+2)
	stored := d.Digests(".ldfpg/store/artifacts")
	for path, digest := range finished {
		Equal(t, "the digest of "+path, stored[path], digest)
	}

	d.Run("resume", first).Says("nothing to compute")
	Equal(t, "state", d.Status(first).State, "done")
	chart := d.Run("plan", "second.yaml", "--mermaid")
	chart.Prints("flowchart LR", `["a #91;a.value=100#93;"]:::cached`, " --> ")
}

func TestTrainingsStopEarlyAndGoOnBitForBit(t *testing.T) {
	d := NewDesk(t)
	topology, trajectory := Example(t)
	d.Write("base.yaml", fmt.Sprintf(`steps:
  frames: {uses: frames, with: {topology: %s, trajectories: %s}}
  encoder:
    uses: chebnet
    needs: {frames: frames}
    with: {train_steps: 90, batch: 2, rate_schedule: constant}
outputs: {w: encoder/weights.safetensors}
`, topology, trajectory))
	sweep := d.Write("scan.yaml", `extends: base.yaml
sweep:
  grid: {encoder.learning_rate: [1e-5, 1e-2, 1e-4]}
  objective: encoder.held_out.loss
  early_stopping: {step: encoder, rungs: 2}`)
	trials := d.Run("run", "--json", sweep).Trials()
	best, next := trials[0], trials[1]
	Equal[any](t, "the best learning rate", best.Params["encoder.learning_rate"], 0.01)
	Equal(t, "training steps of the best", best.Metrics["encoder.train_steps"], 90)
	Equal(t, "training steps of the next", next.Metrics["encoder.train_steps"], 30)
	Equal(t, "state of the next", next.State, "stopped")

	// A trial that was stopped goes on from its look.
	stopped := Args{"run", "base.yaml"}.Set("encoder.learning_rate=1e-4")
	d.Run(stopped...).Says("resumed from the checkpoint at step 30")

	// A longer training goes on from that one's end, and ends as an unbroken one does.
	d.Run("artifacts", "name", "base:encoder", "short")
	longer := d.Write("longer.yaml", `extends: base.yaml
steps:
  longer: {init_from: encoder, with: {train_steps: 120, learning_rate: 1e-4}}
  encoder: {artifact: short}
outputs: {w: longer/weights.safetensors}`)
	d.Run("run", longer, "--out", "longer").Says("resumed from the checkpoint at step 90")
	d.Run("plan", "longer/pipeline.yaml").Prints("0 to run")
	unbroken := stopped.Set("encoder.train_steps=120").With("--home", "other", "--out", "unbroken")
	d.Run(unbroken...)
	d.SameFiles("longer/w", "unbroken/w")

	tooShort := d.Exits(Failure, "run", longer, "--set", "longer.train_steps=50")
	tooShort.Says("past this training's 50")
}

func TestThePapersScansShareTheirStages(t *testing.T) {
	topology, _ := Example(t)
	stagesOfSweeps := map[string]map[string]int{
		"encoders":            {"encoder": 27, "decoder": 0},
		"decoders":            {"encoder": 3, "decoder": 150, "diffusion": 0},
		"diffusion":           {"frames": 1, "encoder": 3, "decoder": 3, "diffusion": 90},
		"conditioner":         {"pool": 1},
		"conditioner-residue": {"pool": 2},
	}
	for name, wantStages := range stagesOfSweeps {
		var planned struct {
			Trials    []any
			Templates []struct {
				Label  string
				Stages int
			} `json:"steps"`
		}
		plan := Args{"plan", "scans/" + name, "--json"}.Set("frames.topology=" + topology)
		NewDesk(t).Run(plan...).Decode(&planned)
		Equal(t, name+": trials", len(planned.Trials), PaperSweeps[name])

		stages := map[string]int{}
		for _, template := range planned.Templates {
			stages[template.Label] = template.Stages
		}
		for label, want := range wantStages {
			Equal(t, name+": stages of "+label, stages[label], want)
		}
	}
}

func TestAScanOfTrainingsScoresEachTrialBeforeItTrainsTheNext(t *testing.T) {
	d := NewDesk(t)
	d.Exits(BadInput, "results", "scan").Says("has no runs", "--store")

	d.Write("scan.yaml", "extends: tuned\nsweep: {grid: {diffusion.width: [16, 32]}}")
	brief := ExampleFrames(t).Set("*.train_steps=10", "frames.stride=20", "sample.samples=8")
	d.Run(Args{"run", "scan.yaml", "--slots", "1"}.With(brief...)...)
	var order []string
	for _, artifact := range d.Artifacts() {
		if artifact.Step == "sample" || artifact.Step == "score" {
			order = append(order, artifact.Step)
		}
	}
	Equal(t, "the order of the stages", order, []string{"sample", "score", "sample", "score"})

	// The likely slips in naming the results are each met with the right form.
	d.Exits(BadInput, "artifacts", "show", "scan:smaple").Says(`no step "smaple"`, "sample")
	d.Exits(BadInput, "artifacts", "name", "scan", "mine").Says("scan:sample")
	d.Exits(BadInput, "results", "scan.yaml").Says("its runs, which is scan")
	d.Exits(BadInput, "steps", "encoder").Says("ldfpg steps chebnet")
	d.Exits(BadInput, "sample", "s3://lab/mine", "--out", "more.xtc").Says("--store")
	d.Run("sample", "scan:sample", "-n", "2", "--out", "more.xtc").Says("--seed", "--out-top")

	// The ranking shows the metrics of the user's own steps.
	d.Write("own.yaml", `extends: scan.yaml
steps:
  own:
    uses: exec
    with: {command: [sh, -c, 'echo {\"nm\": 7} > $LDFPG_OUT/metrics.json']}`)
	d.Run(Args{"run", "own.yaml"}.With(brief...)...).Prints("own.nm")
}
