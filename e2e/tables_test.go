package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// The paper's recipes, cut to minutes. At the paper's learning rates so short a denoiser would learn nothing.
const (
	shortened      = "encoder.epochs=30 encoder.learning_rate=1e-3 diffusion.epochs=300 diffusion.learning_rate=3e-4 "
	shortenedBlind = shortened + "decoder.epochs=80"
)

var tableSettings = map[string]string{
	"paper-blind":          shortenedBlind,
	"paper-blind-dihedral": shortenedBlind + " tuning.epochs=15",
	"paper-sequential":     shortened + "backbone.epochs=400 decoder.epochs=400 side_diffusion.epochs=300 side_diffusion.learning_rate=3e-4",
	"paper-residue":        shortened + "decoder.epochs=80 diffusion.width=1024",
}

// BenchmarkPaperTables remakes the paper's Tables 1 and 2 on the example, and prints them as Markdown.
func BenchmarkPaperTables(b *testing.B) {
	for b.Loop() {
		d, running, trials := newDesk(b), map[string]*process{}, map[string]trial{}
		start := func(recipe string) {
			running[recipe] = d.start(with([]string{"demo", "--json", "--device", Device(), "--recipe", recipe, "--out", recipe}, sets(strings.Fields(tableSettings[recipe])...)...)...)
		}
		recipes := []string{"paper-blind", "paper-blind-dihedral", "paper-sequential", "paper-residue", "tuned"}
		start("paper-blind")
		start("paper-sequential")
		start("paper-residue")
		for _, recipe := range recipes {
			if running[recipe] == nil { // the fine-tuning waits, to build on paper-blind's stages
				start(recipe)
			}
			trials[recipe] = running[recipe].wait(0).trials()[0]
		}
		table := func(prefix, own string, names ...string) {
			fmt.Printf("\n| Model | `%s` |\n|---%s|\n", strings.Join(names, "` | `"), strings.Repeat("|---", len(names)))
			row := func(label string, t trial, prefix string) {
				for _, name := range names {
					if value, ok := t.Metrics["score."+prefix+name]; ok {
						label += fmt.Sprintf(" | %.3g", value)
					} else {
						label += " | -"
					}
				}
				fmt.Printf("| %s |\n", label)
			}
			for _, recipe := range recipes {
				row("`"+recipe+"`", trials[recipe], prefix)
			}
			row("MD itself", trials["tuned"], own)
		}
		likeness := []string{"lddt_paper_all", "lddt_paper_bb", "tm_paper_all", "jsd_bb_sum", "jsd_sc_sum"}
		table("decoder.", "original.", slices.Concat(likeness, []string{"mse_bb", "mse_sc", "dihedral_mse"})...)
		table("", "md.", append(likeness, "clashes_2.1")...)

		fmt.Print("\n| Model | Stages: steps, seconds | Held-out MSE over the mean structure's |\n|---|---|---|\n")
		for _, recipe := range recipes {
			var stages []string
			t := trials[recipe]
			for _, s := range t.Stages {
				if steps := t.Metrics[s.Label+".train_steps"]; steps > 0 {
					stages = append(stages, fmt.Sprintf("%s %.0f, %.0f", s.Label, steps, s.Seconds))
				}
			}
			share := t.Metrics["score.decoder.mse"] / t.Metrics["score.decoder.mse_of_mean"]
			if fmt.Printf("| `%s` | %s | %.3f |\n", recipe, strings.Join(stages, "; "), share); !(share < 0.5) {
				b.Errorf("%s decodes held-out frames with %.2f of the mean structure's error", recipe, share)
			}
		}
	}
}
