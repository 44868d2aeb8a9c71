// Package report writes the page that shows a fit: one HTML file that needs no network.
package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/train"
)

//go:embed report.html
var source string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"histogram": plotHistogram, "pmf": plotPMF, "projection": plotProjection,
}).Parse(source))

// Report is what the page shows.
type Report struct {
	Data      metrics.Figures // the counts of the frames step
	Figures   metrics.Figures
	Analysis  metrics.Analysis
	Trainings []Training
}

// Training is one trained stage.
type Training struct {
	Name, Step, Device string
	Seconds            float64
	Curve              []train.Point
}

// Last returns the end of the curve.
func (t Training) Last() train.Point { return t.Curve[len(t.Curve)-1] }

// Definitions returns the rows of the score table.
func (*Report) Definitions() []metrics.Definition { return metrics.Definitions }

// StageDefinitions returns the rows of the table that compares the model's parts.
func (*Report) StageDefinitions() []metrics.Definition {
	shared := slices.DeleteFunc(slices.Clone(metrics.Definitions), func(d metrics.Definition) bool {
		return !slices.Contains([]string{"jsd_bb_sum", "jsd_sc_sum", "clashes_2.1", "frames"}, d.Name)
	})
	return slices.Concat(metrics.PaperDefinitions, shared)
}

// Spread returns a figure with its deviation over structures, if it has one.
func (r *Report) Spread(name string) string {
	if deviation, ok := r.Figures[name+"_sd"]; ok {
		return fmt.Sprintf("%.3f ± %.3f", r.Figures[name], deviation)
	}
	return r.Figures.Text(name)
}

// HTML returns the page.
func (r *Report) HTML() ([]byte, error) {
	var out bytes.Buffer
	err := page.Execute(&out, r)
	return out.Bytes(), err
}
