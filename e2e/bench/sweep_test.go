package bench

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// writeGrid writes a sweep of commands that each write their parameters to a file.
func writeGrid(d *Desk, columns, rows int) string {
	return d.Write("grid.yaml", fmt.Sprintf(`steps:
  a:
    uses: exec
    with: {command: [sh, -c, 'echo $LDFPG_PARAM_X $LDFPG_PARAM_Y > $LDFPG_OUT/out.txt']}
sweep: {grid: {a.params.x: %s, a.params.y: %s}}`, Numbers(0, columns), Numbers(0, rows)))
}

// gridSeconds is how long a grid takes from nothing, and then again.
type gridSeconds struct{ first, cached float64 }

// BenchmarkGrid runs 200 commands, and then 10,000 through a kill. If LDFPG_DVC names DVC, that
// runs the 200 as well.
func BenchmarkGrid(b *testing.B) {
	for b.Loop() {
		ours := runSmallGrid(b)
		fmt.Printf("200 stages: %.2f s; cached %.2f s\n", ours.first, ours.cached)
		if dvc := os.Getenv("LDFPG_DVC"); dvc != "" {
			theirs := runSmallGridInDVC(b, dvc)
			fmt.Printf("200 stages in DVC: %.2f s (%.1f times); cached %.2f s\n",
				theirs.first, theirs.first/ours.first, theirs.cached)
		} else {
			b.Log("set LDFPG_DVC to compare with DVC")
		}
		runLargeGrid(b, ours.first/200)
	}
}

func runSmallGrid(b *testing.B) gridSeconds {
	d := NewDesk(b)
	spec := writeGrid(d, 20, 10)
	first := measure(d, "run", spec)
	cached := measure(d, "run", spec)
	Equal(b, "outputs", len(d.Glob(".ldfpg/store/artifacts/*/*/out.txt")), 200)
	return gridSeconds{first.seconds, cached.seconds}
}

func runSmallGridInDVC(b *testing.B, program string) gridSeconds {
	d := NewDesk(b)
	d.Program = program
	d.Env = []string{"DVC_NO_ANALYTICS=1", "DVC_SITE_CACHE_DIR=" + d.Path("site")}
	d.Run("init", "--no-scm")
	d.Run("config", "core.check_update", "false")
	d.Write("dvc.yaml", fmt.Sprintf(`stages:
  a:
    matrix: {first: %s, second: %s}
    cmd: echo ${item.first} ${item.second} > ${key}.txt
    outs: ['${key}.txt']
`, Numbers(0, 20), Numbers(0, 10)))
	first := measure(d, "repro")
	cached := measure(d, "repro")
	Equal(b, "DVC's outputs", len(d.Glob("*.txt")), 200)
	return gridSeconds{first.seconds, cached.seconds}
}

// runLargeGrid kills a run of 10,000 commands part of the way through, and then finishes it.
func runLargeGrid(b *testing.B, secondsOfAStage float64) {
	const (
		side   = 100
		stages = side * side
		killAt = stages * 2 / 5
	)
	d := NewDesk(b)
	spec := writeGrid(d, side, side)
	planning := measure(d, "plan", spec)

	start := time.Now()
	killed := d.Start("run", spec)
	// Listing thousands of folders slows the run, so it is done more rarely than Until would.
	for len(d.Glob(".ldfpg/store/artifacts/*")) < killAt {
		if killed.Ended() {
			b.Fatalf("the run ended before it was killed\n%s", killed.Stderr())
		}
		time.Sleep(2 * time.Second)
	}
	killed.Kill()
	finished := d.Run("run", spec)
	took := time.Since(start).Seconds()

	Equal(b, "outputs", len(d.Glob(".ldfpg/store/artifacts/*/manifest.json")), stages)
	peak := max(killed.PeakMiB(), finished.PeakMiB())
	fmt.Printf("%d stages: planned in %.2f s, run in %.0f s and %.0f MiB, ",
		stages, planning.seconds, took, peak)
	fmt.Printf("at %.2f times the cost of a stage\n", took/stages/secondsOfAStage)
	reportMemory(b, peak, gridLimitMiB)
}

// BenchmarkEarlyStopping sweeps 27 denoisers with early stopping, and then trains them all to the end.
func BenchmarkEarlyStopping(b *testing.B) {
	const (
		trials  = 27
		updates = 2700
	)
	fullGrid := fmt.Sprintf(`extends: tuned
steps: {diffusion: {with: {train_steps: %d, batch: 64}}}
sweep:
  grid:
    diffusion.width: [16, 32, 64]
    diffusion.learning_rate: [3e-4, 3e-3, 1e-2]
    diffusion.noise_mean: [-2, -1, 0.5]
  until: score
`, updates)
	for b.Loop() {
		d := NewDesk(b)
		run := Args{"run", "--json", "--device", Device(), "scan.yaml"}.With(ExampleFrames(b)...)

		d.Write("scan.yaml", fullGrid+"  early_stopping: {step: diffusion}")
		early := d.Run(run...).Trials()
		taken := 0.0
		for _, trial := range early {
			taken += trial.Metrics["diffusion.train_steps"]
		}
		fraction := taken / (trials * updates)

		d.Write("scan.yaml", fullGrid)
		full := d.Run(run...).Trials()
		isChosen := func(trial Trial) bool { return maps.Equal(trial.Params, early[0].Params) }
		rank := 1 + slices.IndexFunc(full, isChosen)

		fmt.Printf("early stopping took %.3f of the steps, and chose number %d of %d\n",
			fraction, rank, len(full))
		for _, trial := range full {
			fmt.Printf("%.4f %v\n", trial.Metrics["score.held_out.jsd_sc_each"], trial.Params)
		}
		Expect(b, "it takes a third of the training steps at most", fraction <= 1.0/3)
		Expect(b, "it chooses one of the best three", 1 <= rank && rank <= 3)
	}
}
