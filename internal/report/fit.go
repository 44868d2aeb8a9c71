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
	p := newPage(f, f)
	p.addLibrary(files, "third_party/3Dmol-min.js")
	return p.render("fit")
}

// Definitions returns the rows of the score table: those that the protein defines.
func (f *Fit) Definitions() []metrics.Definition {
	return slices.DeleteFunc(slices.Clone(metrics.Definitions), func(d metrics.Definition) bool {
		_, defined := f.Figures[d.Name]
		return !defined
	})
}

// StageDefinitions returns the rows of the table that compares the model's parts.
func (*Fit) StageDefinitions() []metrics.Definition {
	shared := slices.DeleteFunc(slices.Clone(metrics.Definitions), func(d metrics.Definition) bool {
		return !slices.Contains([]string{"jsd_bb_sum", "jsd_sc_sum", "clashes_2.1", "frames"}, d.Name)
	})
	return slices.Concat(metrics.PaperDefinitions, shared)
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
	return fmt.Sprintf("%.1f Wh and %.1f g of CO₂e", 1000*f.Figures["energy.kwh"], 1000*f.Figures["energy.co2_kg"])
}

// Count returns one of the Counts with its noun.
func (f *Fit) Count(name, noun string) string { return count(int(f.Counts[name]), noun) }
