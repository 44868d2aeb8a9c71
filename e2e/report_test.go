package e2e

import (
	"encoding/csv"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

// unlabelledPlots lists the plots with an axis that names no unit, and is no count.
const unlabelledPlots = `[...document.querySelectorAll("figure")].filter(figure => !["x", "y"].every(axis =>
	/\(.+\)|step|residue|frame|stage/.test(figure.querySelector("[aria-label='" + axis + "-axis label']")?.textContent))).map(figure => figure.innerText)`

func TestInteropTheReportOfAFit(t *testing.T) {
	Env(t, "LDFPG_CHROMIUM")
	d := newDesk(t)
	topology, trajectory := Example(t)
	odd := d.write("<b id=intruder>.xtc", string(Read(t, trajectory)))
	d.run(0, with(short, "fit", topology, odd, "--out", "out", "--set", "score.variables={ends: {distance: [1, 20]}}")...)
	p := browser.Open(t, d.path("out/report.html"))

	digest, _, err := store.DigestFile(odd)
	OK(t, err)
	Mentions(t, p.Text("#inputs"), "trajectory 1", digest, "train_steps: 60")
	Equal(t, "the page names a file", strings.Contains(string(Read(t, d.path("out/report.html"))), "intruder"), false)
	Mentions(t, p.Text("#verdict"), "The MD itself", "Its two halves", "equally likely")
	Mentions(t, p.Text("#topics"), strconv.FormatFloat(d.figures("out")["jsd_sc_each"], 'f', 3, 64))
	Mentions(t, p.Text("main"), "Ramachandran, decoder", "Potential of mean force along ends", "Latents", "Loss of diffusion", "CO₂e")
	Equal(t, "plots without units", browser.Eval[[]string](p, unlabelledPlots), []string{})
	Equal(t, "buttons to save", p.Count("figure .save"), 2*p.Count("figure"))
	p.Look("fit")

	const picture = `document.querySelector("#viewer canvas").toDataURL()`
	for _, change := range [][2]string{{"#structure", "7"}, {"#colouring", "angle"}, {"#colouring", "position"}, {"#drawing", "cartoon"}, {"#reel", "md"}, {"#residue", "5"}} {
		before := browser.Eval[string](p, picture)
		p.Set(change[0], change[1])
		Equal(t, change[0]+" changes the picture", browser.Eval[string](p, picture) != before, true)
	}
	p.Click("#play")
	p.Until(`document.querySelector("#structure").value > 8`)
	p.Click("#play")
	Equal(t, "the button when paused", p.Text("#play"), "Play")

	p.Set("#residue", "")
	p.Set("#drawing", "sticks")
	middle := browser.Eval[[2]float64](p, `(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector("#viewer").getBoundingClientRect())`)
	for x := -100.0; x < 100 && p.Text("#chosen") == ""; x += 5 {
		p.Run(chromedp.MouseClickXY(middle[0]+x, middle[1]))
	}
	Mentions(t, p.Text("#chosen"), "is drawn in magenta")

	p.Click("#worst a")
	Mentions(t, p.Text("#torsions"), p.Text("#worst a"))
	p.Set("#residue", "")
	p.Click("#previous")
	Mentions(t, p.Text("#no-angles"), "SER A 20")
	p.Click(`#rmsf [aria-label="dot"] circle:nth-last-child(16)`) // of three ensembles, drawn backwards
	Mentions(t, p.Text("#chosen"), "TRP A 6")
	name, text := p.Download("#ramachandran figure:last-child .csv")
	structures := 0
	for _, row := range Must(csv.NewReader(strings.NewReader(text)).ReadAll())(t)[1:] {
		structures += Must(strconv.Atoi(row[2]))(t)
	}
	Equal(t, "a residue's map", []any{name, structures}, []any{"φ-ψ-generated-trp-a-6.csv", 100})
	p.Set("#atoms", "rmsf_atoms")
	_, text = p.Download("#rmsf .csv")
	Mentions(t, text, "rmsf_atoms_angstrom", "TRP A 6,decoder,")
	_, text = p.Download("#rmsf .svg")
	Mentions(t, text, "<svg", "RMSF (Å)")
}

func TestInteropTheReportOfASweep(t *testing.T) {
	Env(t, "LDFPG_CHROMIUM")
	d := newDesk(t)
	topology, trajectory := Example(t)
	d.write("scan.yaml", `name: <b id=intruder>
extends: tuned
steps:
  frames: {with: {stride: 4}}
  encoder: {with: {train_steps: 60}}
sweep:
  grid: {encoder.latent: [2, 8], encoder.learning_rate: [0.001, 0.01, 1e30]}
  objective: encoder.held_out.mse
  until: encoder
  early_stopping: {step: encoder, rungs: 2, factor: 2}`)
	var run struct{ ID string }
	d.run(1, with(sets("frames.topology="+topology, "frames.trajectories="+trajectory), "run", "scan.yaml", "--out", "out", "--json")...).decode(&run)
	Equal(t, "results gives the same page", d.run(0, "results", run.ID, "--html").stdout.String() == string(Read(t, d.path("out/sweep.html"))), true)

	p := browser.Open(t, d.path("out/sweep.html"))
	Mentions(t, p.Text("header"), "<b id=intruder>", "6 trials", "2 failed", "stopped")
	Equal(t, "elements made of a name", p.Count("#intruder"), 0)
	Mentions(t, p.Text("#winner"), "lowest encoder.held_out.mse", "encoder.learning_rate = 0.01")
	Mentions(t, p.Text("#trials"), "at 50% of its training")
	Equal(t, "axes", p.Count("#axes figure"), 2)
	Mentions(t, p.Text("#axes"), "encoder.held_out.mse (Å²)", "failed")
	Equal(t, "curves", p.Count(`#losses [aria-label="line"] path`), 4)
	p.Look("sweep")
	p.Set("#metric", "1")
	Mentions(t, p.Text("#axes svg"), p.Text("#metric option:checked"))
	p.Set("#loss", "1")
	p.Set("#colouring", "encoder.latent")
	Mentions(t, p.Text("#losses"), "training loss", "encoder.latent=8")
}
