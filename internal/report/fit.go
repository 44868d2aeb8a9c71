package report

import (
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/train"
)

// Fit is what the report of a fit shows.
type Fit struct {
	Counts    metrics.Figures  `json:"-"` // of the frames step
	Figures   metrics.Figures  `json:"-"`
	Analysis  metrics.Analysis `json:"analysis"`
	Film      Film             `json:"film"`
	Trainings []Training       `json:"trainings,omitempty"`
	Stages    []Stage          `json:"stages,omitempty"` // each after its inputs
}

// Training is one trained stage.
type Training struct {
	Name  string        `json:"name"`
	Step  string        `json:"step"`
	Curve []train.Point `json:"curve"`
}

// HTML returns the page.
func (f *Fit) HTML() ([]byte, error) {
	viewer := library{from: files, path: "third_party/3Dmol-min.js"}
	return render("fit", f, f, viewer)
}

// Definitions returns the rows of the score table: those that the protein defines.
func (f *Fit) Definitions() []metrics.Definition {
	var rows []metrics.Definition
	for _, d := range metrics.Definitions {
		if _, defined := f.Figures[d.Name]; defined {
			rows = append(rows, d)
		}
	}
	return rows
}

// PartDefinitions returns the rows of the table that compares the model's parts: the paper's
// figures, and those of ours that the paper has too.
func (*Fit) PartDefinitions() []metrics.Definition {
	inPaperToo := []string{"jsd_bb_sum", "jsd_sc_sum", "clashes_2.1", "frames"}
	rows := slices.Clone(metrics.PaperDefinitions)
	for _, d := range metrics.Definitions {
		if slices.Contains(inPaperToo, d.Name) {
			rows = append(rows, d)
		}
	}
	return rows
}

// Spread returns a figure with its deviation over structures, if it has one.
func (f *Fit) Spread(name string) string {
	if deviation, ok := f.Figures[name+"_sd"]; ok {
		return fmt.Sprintf("%.3f ± %.3f", f.Figures[name], deviation)
	}
	return f.Figures.Text(name)
}

// Energy returns the estimate in Wh and grams, which suit a fit better than the stored units.
func (f *Fit) Energy() string {
	wattHours := 1000 * f.Figures["energy.kwh"]
	grams := 1000 * f.Figures["energy.co2_kg"]
	return fmt.Sprintf("%.1f Wh and %.1f g of CO₂e", wattHours, grams)
}

// Count returns one of the Counts with its noun.
func (f *Fit) Count(name, noun string) string { return count(int(f.Counts[name]), noun) }
