package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func numbers(n int) string {
	var all []string
	for i := range n {
		all = append(all, strconv.Itoa(i))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

// grid writes a scan of commands that each write their parameters to a file.
func (d *desk) grid(xs, ys int) string {
	return d.write("grid.yaml", fmt.Sprintf(`steps: {a: {uses: exec, with: {command: [sh, -c, 'echo $LDFPG_PARAM_X $LDFPG_PARAM_Y > $LDFPG_OUT/out.txt']}}}
sweep: {grid: {a.params.x: %s, a.params.y: %s}}`, numbers(xs), numbers(ys)))
}

// BenchmarkGrid runs 200 commands beside DVC, which LDFPG_DVC names, and then 10,000 through a kill.
func BenchmarkGrid(b *testing.B) {
	for b.Loop() {
		d := newDesk(b)
		dvc := func(args ...string) {
			command := exec.Command(Env(b, "LDFPG_DVC"), args...)
			command.Dir, command.Env = d.dir, append(os.Environ(), "DVC_NO_ANALYTICS=1", "DVC_SITE_CACHE_DIR="+d.path("site"))
			Must(command.Output())(b)
		}
		dvc("init", "--no-scm")
		dvc("config", "core.check_update", "false")
		d.write("dvc.yaml", fmt.Sprintf("stages:\n  a:\n    matrix: {first: %s, second: %s}\n    cmd: echo ${item.first} ${item.second} > ${key}.txt\n    outs: ['${key}.txt']\n", numbers(20), numbers(10)))
		theirs, theirsCached := seconds(func() { dvc("repro") }), seconds(func() { dvc("repro") })
		Equal(b, "DVC's outputs", len(d.glob("*.txt")), 200)
		small := func() { d.run(0, "run", d.grid(20, 10)) }
		ours, oursCached := seconds(small), seconds(small)
		Equal(b, "outputs", len(d.glob(".ldfpg/store/artifacts/*/*/out.txt")), 200)
		fmt.Printf("200 stages: %.2f s, DVC %.2f s (%.1f times); cached %.2f s, DVC %.2f s\n", ours, theirs, theirs/ours, oursCached, theirsCached)

		d = newDesk(b)
		spec, peak := d.grid(100, 100), 0.0
		planning := seconds(func() { d.run(0, "plan", spec) })
		large := seconds(func() {
			p := d.start("run", spec)
			for len(d.glob(".ldfpg/store/artifacts/*")) < 4000 {
				time.Sleep(2 * time.Second)
			}
			p.kill()
			peak = max(p.peakMiB(), d.run(0, "run", spec).peakMiB())
		})
		Equal(b, "outputs", len(d.glob(".ldfpg/store/artifacts/*/manifest.json")), 10_000)
		fmt.Printf("10,000 stages: planned in %.2f s, run in %.0f s and %.0f MiB, at %.2f times the cost of a stage\n", planning, large, peak, large/10_000/(ours/200))
	}
}

// BenchmarkPaperScans runs each of the paper's scans to its ranking, with very short trainings.
func BenchmarkPaperScans(b *testing.B) {
	for name, size := range scans {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				short := sets("*.train_steps=3", "*.batch=2", "diffusion.width=16", "sample.samples=4")
				trials := newDesk(b).run(0, slices.Concat([]string{"run", "scans/" + name, "--json", "--device", Device()}, exampleFrames(b), short)...).trials()
				Equal(b, "the last rank", trials[len(trials)-1].Rank, size)
			}
		})
	}
}

// BenchmarkEarlyStopping scans 27 denoisers with early stopping, and then trains them all to the end.
func BenchmarkEarlyStopping(b *testing.B) {
	for b.Loop() {
		d := newDesk(b)
		scan := func(more string) []trial {
			return d.run(0, with([]string{"run", "--json", "--device", Device(), d.write("scan.yaml", `extends: tuned
steps: {diffusion: {with: {train_steps: 2700, batch: 64}}}
sweep:
  grid: {diffusion.width: [16, 32, 64], diffusion.learning_rate: [3e-4, 3e-3, 1e-2], diffusion.noise_mean: [-2, -1, 0.5]}
  until: score
`+more)}, exampleFrames(b)...)...).trials()
		}
		early, share := scan("  early_stopping: {step: diffusion}"), 0.0
		for _, t := range early {
			share += t.Metrics["diffusion.train_steps"] / 2700 / 27
		}
		full := scan("")
		rank := 1 + slices.IndexFunc(full, func(t trial) bool { return fmt.Sprint(t.Params) == fmt.Sprint(early[0].Params) })
		fmt.Printf("early stopping took %.3f of the steps, and chose number %d of %d\n", share, rank, len(full))
		for _, t := range full {
			fmt.Printf("%.4f %v\n", t.Metrics["score.held_out.jsd_sc_each"], t.Params)
		}
		if share > 1.0/3 || rank > 3 {
			b.Error("it is to take a third at most, and choose one of the best three")
		}
	}
}
