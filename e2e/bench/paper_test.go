package bench

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// BenchmarkPaperRecipes runs each at the paper's sizes, with short trainings, on the example and on
// a receptor.
func BenchmarkPaperRecipes(b *testing.B) {
	proteins := []struct {
		name       string
		simulation Simulation
		limitMiB   float64
	}{
		{name: "trpcage", simulation: ExampleSimulation(b), limitMiB: paperExampleLimitMiB},
		{name: "rhodopsin", simulation: rhodopsin(b), limitMiB: paperReceptorLimitMiB},
	}
	brief := Args{"--samples", "16", "--device", Device()}.Set("*.train_steps=10", "*.timesteps=50")
	for _, protein := range proteins {
		for _, recipe := range []string{"paper-blind", "paper-sequential", "paper-residue"} {
			fit := Args{"fit", "--recipe", recipe, "--out", "out"}.
				With(brief...).
				With(protein.simulation.Files()...)
			b.Run(protein.name+"/"+recipe, func(b *testing.B) {
				for b.Loop() {
					d := NewDesk(b)
					took := measure(d, fit...)
					d.CheckPaperReport("out")
					reportMemory(b, took.peakMiB, protein.limitMiB)
				}
			})
		}
	}
}

// BenchmarkPaperScans runs each of the paper's sweeps to its ranking, with very short trainings.
func BenchmarkPaperScans(b *testing.B) {
	for name, wantTrials := range PaperSweeps {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run := Args{"run", "scans/" + name, "--json", "--device", Device()}.
					With(ExampleFrames(b)...).
					Set("*.train_steps=3", "*.batch=2", "diffusion.width=16", "sample.samples=4")
				trials := NewDesk(b).Run(run...).Trials()
				last := trials[len(trials)-1]
				Equal(b, "the last rank", last.Rank, wantTrials)
			}
		})
	}
}

// BenchmarkSteps times the paper's models beside PyTorch and PyTorch Geometric, in milliseconds.
func BenchmarkSteps(b *testing.B) {
	for b.Loop() {
		ours := NewDesk(b).Run("bench", "--json", "--device", Device()).Figures()
		printed := Python(b, Shared(b, "peer/steps.py"), "--device", Device())
		var theirs map[string]float64
		OK(b, json.Unmarshal(printed, &theirs))
		for name := range theirs {
			speed := theirs[name] / ours[name]
			fmt.Printf("| `%s` | %.2f | %.2f | %.2f |\n", name, ours[name], theirs[name], speed)
		}
	}
}
