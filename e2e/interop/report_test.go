package interop

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

// unlabelledPlots lists the plots with an axis that names no unit, and is no count.
const unlabelledPlots = `(() => {
	const unitOrCount = /\(.+\)|step|residue|frame|stage/;
	const label = (figure, axis) => figure.querySelector("[aria-label='" + axis + "-axis label']");
	const labelled = figure =>
		["x", "y"].every(axis => unitOrCount.test(label(figure, axis)?.textContent));
	const figures = [...document.querySelectorAll("figure")];
	return figures.filter(figure => !labelled(figure)).map(figure => figure.innerText);
})()`

func TestInteropTheReportOfAFit(t *testing.T) {
	Env(t, "LDFPG_CHROMIUM")
	d := NewDesk(t)
	topology, trajectory := Example(t)
	frames := Read(t, trajectory)
	oddlyNamed := d.Write("<b id=intruder>.xtc", string(frames))
	fit := Short.With("fit", topology, oddlyNamed, "--out", "out").
		Set("score.variables={ends: {distance: [1, 20]}}")
	d.Run(fit...)
	page := browser.Open(t, d.Path("out/report.html"))

	// The report knows an input by its content, and never by its name.
	Mentions(t, page.Text("#inputs"), "trajectory 1", Digest(frames), "train_steps: 60")
	Omits(t, "the report", d.Read("out/report.html"), "intruder")

	Mentions(t, page.Text("#verdict"), "The MD itself", "Its two halves", "equally likely")
	sideChains := d.Figures("out")["jsd_sc_each"]
	Mentions(t, page.Text("#topics"), fmt.Sprintf("%.3f", sideChains))
	Mentions(t, page.Text("main"),
		"Ramachandran, decoder", "Potential of mean force along ends", "Latents",
		"Loss of diffusion", "CO₂e")
	Equal(t, "plots without units", browser.Eval[[]string](page, unlabelledPlots), []string{})
	Equal(t, "buttons to save", page.Count("figure .save"), 2*page.Count("figure"))
	page.Look("fit")

	checkTheViewer(t, page)
	checkChoosingResidues(t, page)
	checkDownloads(t, page)
}

func checkTheViewer(t *testing.T, page *browser.Page) {
	picture := func() string {
		return browser.Eval[string](page, `document.querySelector("#viewer canvas").toDataURL()`)
	}
	changes := []struct{ control, value string }{
		{"#structure", "7"},
		{"#colouring", "angle"},
		{"#colouring", "position"},
		{"#drawing", "cartoon"},
		{"#reel", "md"},
		{"#residue", "5"},
	}
	for _, change := range changes {
		before := picture()
		page.Set(change.control, change.value)
		Expect(t, change.control+" changes the picture", picture() != before)
	}
	page.Click("#play")
	page.Until(`document.querySelector("#structure").value > 8`)
	page.Click("#play")
	Equal(t, "the button when paused", page.Text("#play"), "Play")
}

// checkChoosingResidues tries each way to choose a residue, and leaves TRP A 6 chosen.
func checkChoosingResidues(t *testing.T, page *browser.Page) {
	page.Set("#residue", "")
	page.Set("#drawing", "sticks")
	// Clicks go across the viewer until one of them hits an atom.
	const viewerBox = `document.querySelector("#viewer").getBoundingClientRect().toJSON()`
	box := browser.Eval[struct{ X, Y, Width, Height float64 }](page, viewerBox)
	middleX, middleY := box.X+box.Width/2, box.Y+box.Height/2
	for offset := -100.0; offset < 100 && page.Text("#chosen") == ""; offset += 5 {
		page.Run(chromedp.MouseClickXY(middleX+offset, middleY))
	}
	Mentions(t, page.Text("#chosen"), "is drawn in magenta")

	page.Click("#worst a")
	Mentions(t, page.Text("#torsions"), page.Text("#worst a"))

	page.Set("#residue", "")
	page.Click("#previous")
	Mentions(t, page.Text("#no-angles"), "SER A 20")

	// Each residue has a dot for each of three ensembles, and the dots are drawn in reverse order.
	// So the sixteenth from the end is one of the sixth residue.
	page.Click(`#rmsf [aria-label="dot"] circle:nth-last-child(16)`)
	Mentions(t, page.Text("#chosen"), "TRP A 6")
}

func checkDownloads(t *testing.T, page *browser.Page) {
	name, table := page.Download("#ramachandran figure:last-child .csv")
	Equal(t, "the name of a residue's map", name, "φ-ψ-generated-trp-a-6.csv")
	const countColumn = 2
	rows := Must(csv.NewReader(strings.NewReader(table)).ReadAll())(t)
	structures := 0
	for _, row := range rows[1:] {
		structures += Must(strconv.Atoi(row[countColumn]))(t)
	}
	Equal(t, "structures in a residue's map", structures, 100)

	page.Set("#atoms", "rmsf_atoms")
	_, table = page.Download("#rmsf .csv")
	Mentions(t, table, "rmsf_atoms_angstrom", "TRP A 6,decoder,")
	_, picture := page.Download("#rmsf .svg")
	Mentions(t, picture, "<svg", "RMSF (Å)")
}

func TestInteropTheReportOfASweep(t *testing.T) {
	Env(t, "LDFPG_CHROMIUM")
	d := NewDesk(t)
	d.Write("scan.yaml", `name: <b id=intruder>
extends: tuned
steps:
  frames: {with: {stride: 4}}
  encoder: {with: {train_steps: 60}}
sweep:
  grid: {encoder.latent: [2, 8], encoder.learning_rate: [0.001, 0.01, 1e30]}
  objective: encoder.held_out.mse
  until: encoder
  early_stopping: {step: encoder, rungs: 2, factor: 2}`)
	sweep := ExampleFrames(t).With("run", "scan.yaml", "--out", "out", "--json")
	var run struct{ ID string }
	d.Exits(Failure, sweep...).Decode(&run)
	printed := d.Run("results", run.ID, "--html").Stdout()
	Expect(t, "results gives the same page", printed == d.Read("out/sweep.html"))

	page := browser.Open(t, d.Path("out/sweep.html"))
	Mentions(t, page.Text("header"), "<b id=intruder>", "6 trials", "2 failed", "stopped")
	Equal(t, "elements made of a name", page.Count("#intruder"), 0)
	Mentions(t, page.Text("#winner"), "lowest encoder.held_out.mse", "encoder.learning_rate = 0.01")
	Mentions(t, page.Text("#trials"), "at 50% of its training")
	Equal(t, "axes", page.Count("#axes figure"), 2)
	Mentions(t, page.Text("#axes"), "encoder.held_out.mse (Å²)", "failed")
	Equal(t, "curves", page.Count(`#losses [aria-label="line"] path`), 4)
	page.Look("sweep")

	page.Set("#metric", "1")
	Mentions(t, page.Text("#axes svg"), page.Text("#metric option:checked"))
	page.Set("#loss", "1")
	page.Set("#colouring", "encoder.latent")
	Mentions(t, page.Text("#losses"), "training loss", "encoder.latent=8")
}
