package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// buildDenoiserExample builds the example in its own module, from the module cache alone.
func buildDenoiserExample(t *testing.T, dir string) string {
	program := filepath.Join(t.TempDir(), "go-denoiser")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, ".")
	build.Dir = dir
	build.Env = append(os.Environ(), "GOPROXY=off", "GOFLAGS=-mod=readonly")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v; after a change of go.mod, run go mod tidy in %s\n%s", err, dir, out)
	}
	return program
}

// denoiserSweep has one trial that learns, and two whose learning rates are far too low. The looks take
// a third of the training.
const denoiserSweep = `extends: %s
steps:
  frames: {with: {topology: %s, trajectories: %s, stride: 2}}
  encoder: {with: {train_steps: 30}}
  decoder: {with: {train_steps: 10}}
  diffusion: {with: {train_steps: 300, width: 128, timesteps: 8}}
  sample: {with: {samples: 32}}
  score: null
  report: null
outputs: {metrics.json: null, report.html: null}
sweep:
  grid: {diffusion.learning_rate: [1e-8, 5e-3, 1e-7]}
  objective: diffusion.held_out.loss
  early_stopping: {step: diffusion, rungs: 2}
`

func TestAPluginsDenoiserTrainsStopsEarlyAndIsSampledFrom(t *testing.T) {
	source := InRepository(t, "examples/go-denoiser")
	plain := NewDesk(t)
	author := &Desk{TB: t, Dir: plain.Dir, Program: buildDenoiserExample(t, source)}
	topology, trajectory := Example(t)
	author.Write("sweep.yaml", fmt.Sprintf(denoiserSweep, filepath.Join(source, "spec.yaml"), topology, trajectory))

	trials := author.Run("run", "sweep.yaml", "--out", "best", "--json").Trials()
	Equal(t, "trials", len(trials), 3)
	best := trials[0]
	Equal(t, "the best trial's rate", best.Params["diffusion.learning_rate"], any(0.005))
	Equal(t, "its training steps", best.Metrics["diffusion.train_steps"], 300)
	for _, other := range trials[1:] {
		Equal(t, "the state of another trial", other.State, "stopped")
		Equal(t, "its training steps", other.Metrics["diffusion.train_steps"], 100)
		// All trials meet the same held-out noise, so those that learn nothing agree to four digits.
		learned := best.Metrics["diffusion.held_out.loss"] < 0.99*other.Metrics["diffusion.held_out.loss"]
		Equal(t, "the best trial's loss is 1% below that of one that learned nothing", learned, true)
	}

	// The model file alone gives the fit's ensemble again, and another seed gives another.
	const modelFile = "best/model.safetensors"
	ofFit := Read(t, author.Path("best/ensemble.xtc"))
	author.Run("sample", modelFile, "-n", "32", "--seed", "1", "--device", Device(), "--out", "again.xtc")
	author.Run("sample", modelFile, "-n", "32", "--seed", "2", "--device", Device(), "--out", "other.xtc")
	if Device() == "cpu" {
		Equal(t, "seed 1 repeats the fit", bytes.Equal(Read(t, author.Path("again.xtc")), ofFit), true)
	}
	Equal(t, "seed 2 repeats the fit", bytes.Equal(Read(t, author.Path("other.xtc")), ofFit), false)

	refusal := plain.Exits(BadInput, "sample", modelFile, "-n", "32", "--out", "plain.xtc").Stderr()
	Mentions(t, refusal, modelFile, `its denoiser is of the kind "mlp-denoiser"`, "built with the same plugin")
	Equal(t, "files of the refused command", len(plain.Glob("plain*")), 0)
}
