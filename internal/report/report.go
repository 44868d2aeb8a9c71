// Package report writes the page that shows a fit: one HTML file that needs no network.
package report

import (
	"bytes"
	_ "embed"
	"html/template"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/train"
)

//go:embed report.html
var source string

var page = template.Must(template.New("report").Parse(source))

// Report is what the page shows.
type Report struct {
	Data      metrics.Figures // the counts of the frames step
	Figures   metrics.Figures
	Trainings []Training
}

// Training is one trained stage.
type Training struct {
	Name, Step, Device string
	Curve              []train.Point
}

// Last returns the end of the curve.
func (t Training) Last() train.Point { return t.Curve[len(t.Curve)-1] }

// Definitions returns the rows of the score table.
func (*Report) Definitions() []metrics.Definition { return metrics.Definitions }

// HTML returns the page.
func (r *Report) HTML() ([]byte, error) {
	var out bytes.Buffer
	err := page.Execute(&out, r)
	return out.Bytes(), err
}
