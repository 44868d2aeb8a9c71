package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// tableRecipes are the rows of the tables.
var tableRecipes = []string{
	"paper-blind", "paper-blind-dihedral", "paper-sequential", "paper-residue", "tuned",
}

// shortened cuts the paper's recipes to minutes. It raises their learning rates, because at the
// paper's so short a denoiser would learn nothing.
var shortened = Args{}.Set(
	"encoder.epochs=30", "encoder.learning_rate=1e-3",
	"diffusion.epochs=300", "diffusion.learning_rate=3e-4")

var tableSettings = map[string]Args{
	"paper-blind":          shortened.Set("decoder.epochs=80"),
	"paper-blind-dihedral": shortened.Set("decoder.epochs=80", "tuning.epochs=15"),
	"paper-residue":        shortened.Set("decoder.epochs=80", "diffusion.width=1024"),
	"paper-sequential": shortened.Set(
		"backbone.epochs=400", "decoder.epochs=400",
		"side_diffusion.epochs=300", "side_diffusion.learning_rate=3e-4"),
}

// BenchmarkPaperTables remakes the paper's Tables 1 and 2 on the example, and prints them as Markdown.
func BenchmarkPaperTables(b *testing.B) {
	likeness := []string{"lddt_paper_all", "lddt_paper_bb", "tm_paper_all", "jsd_bb_sum", "jsd_sc_sum"}
	reconstruction := scoreTable{
		figures:     slices.Concat(likeness, []string{"mse_bb", "mse_sc", "dihedral_mse"}),
		modelPrefix: "score.decoder.",
		mdPrefix:    "score.original.",
	}
	generation := scoreTable{
		figures:     slices.Concat(likeness, []string{"clashes_2.1"}),
		modelPrefix: "score.",
		mdPrefix:    "score.md.",
	}
	for b.Loop() {
		trials := fitTableRecipes(NewDesk(b))
		reconstruction.print(trials)
		generation.print(trials)
		reportTrainings(b, trials)
	}
}

// fitTableRecipes returns the trial of each recipe.
func fitTableRecipes(d *Desk) map[string]Trial {
	running := map[string]*Process{}
	start := func(recipe string) {
		demo := Args{"demo", "--json", "--device", Device(), "--recipe", recipe, "--out", recipe}
		running[recipe] = d.Start(demo.With(tableSettings[recipe]...)...)
	}
	// These three start side by side. The fine-tuning waits, since it builds on paper-blind's stages.
	start("paper-blind")
	start("paper-sequential")
	start("paper-residue")
	trials := map[string]Trial{}
	for _, recipe := range tableRecipes {
		if running[recipe] == nil {
			start(recipe)
		}
		trials[recipe] = running[recipe].Wait(Success).Trial()
	}
	return trials
}

// scoreTable has a column for each figure. It has a row for each recipe, and one for the MD itself.
type scoreTable struct {
	figures []string
	// The prefixes turn a figure into the name of a metric.
	modelPrefix, mdPrefix string
}

func (s scoreTable) print(trials map[string]Trial) {
	headings := []string{"Model"}
	for _, figure := range s.figures {
		headings = append(headings, "`"+figure+"`")
	}
	printHeadings(headings...)
	for _, recipe := range tableRecipes {
		s.printFigures("`"+recipe+"`", trials[recipe], s.modelPrefix)
	}
	s.printFigures("MD itself", trials["tuned"], s.mdPrefix)
}

func (s scoreTable) printFigures(label string, trial Trial, prefix string) {
	cells := []string{label}
	for _, figure := range s.figures {
		cell := "-"
		if value, ok := trial.Metrics[prefix+figure]; ok {
			cell = fmt.Sprintf("%.3g", value)
		}
		cells = append(cells, cell)
	}
	printRow(cells...)
}

func printHeadings(headings ...string) {
	fmt.Println()
	printRow(headings...)
	fmt.Println(strings.Repeat("|---", len(headings)) + "|")
}

// reportTrainings prints how long each recipe trained. Its decoder must have under half of the error
// that the mean structure has.
func reportTrainings(b *testing.B, trials map[string]Trial) {
	printHeadings("Model", "Stages: steps, seconds", "Held-out MSE over the mean structure's")
	for _, recipe := range tableRecipes {
		trial := trials[recipe]
		var trainings []string
		for _, stage := range trial.Stages {
			updates := trial.Metrics[stage.Label+".train_steps"]
			if updates > 0 {
				training := fmt.Sprintf("%s %.0f, %.0f", stage.Label, updates, stage.Seconds)
				trainings = append(trainings, training)
			}
		}
		ratio := trial.Metrics["score.decoder.mse"] / trial.Metrics["score.decoder.mse_of_mean"]
		printRow("`"+recipe+"`", strings.Join(trainings, "; "), fmt.Sprintf("%.3f", ratio))
		Expect(b, recipe+" decodes with under half of the mean structure's error", ratio < 0.5)
	}
}
