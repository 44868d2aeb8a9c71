package report

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/ldfpg/ldfpg/internal/metrics"
)

// The colours stay apart for readers who do not see red and green.
var palette = []color.Color{
	color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0xd5, 0x5e, 0x00, 0xff},
	color.RGBA{0x00, 0x9e, 0x73, 0xff}, color.RGBA{0xcc, 0x79, 0xa7, 0xff},
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = x, y, true
	p.Legend.Padding = 2
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", 10
	}
	return p
}

// addLine draws a line in one or more stretches.
func addLine(p *plot.Plot, name string, colour int, stretches ...plotter.XYs) error {
	for i, points := range stretches {
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color, line.Width = palette[colour], 1.5
		if p.Add(line); len(points) == 1 {
			marks.Color, marks.Shape, marks.Radius = line.Color, draw.CircleGlyph{}, 1.5
			p.Add(marks)
		}
		if i == 0 {
			p.Legend.Add(name, line)
		}
	}
	return nil
}

// image returns a plot as the address of an image, which keeps its text apart from the page's markup.
func image(p *plot.Plot) (template.URL, error) {
	canvas := vgsvg.New(10*vg.Centimeter, 7*vg.Centimeter)
	p.Draw(draw.Crop(draw.New(canvas), 4, -8, 4, -4))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err
}

// Plot draws the loss curves.
func (t Training) Plot() (template.URL, error) {
	p := newPlot("training step", "loss")
	var training, heldOut plotter.XYs
	for _, point := range t.Curve {
		training = append(training, plotter.XY{X: float64(point.Step), Y: point.Train})
		heldOut = append(heldOut, plotter.XY{X: float64(point.Step), Y: point.HeldOut})
	}
	if err := errors.Join(addLine(p, "training", 0, training), addLine(p, "held out", 1, heldOut)); err != nil {
		return "", err
	}
	if p.X.Min = 0; p.Y.Min > 0 && p.Y.Max > 10*p.Y.Min {
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: 3}
	}
	return image(p)
}

// plotCurves draws one value of each bin, and leaves a gap where there is none.
func plotCurves(d metrics.Distribution, label string, value func(c metrics.Curve, bin int) *float64) (template.URL, error) {
	p := newPlot(d.Name, label)
	if d.Unit != "" {
		p.X.Label.Text += " (" + d.Unit + ")"
	}
	for i, curve := range d.Curves {
		var stretches []plotter.XYs
		for bin := range curve.Density {
			if y := value(curve, bin); y != nil {
				if bin == 0 || value(curve, bin-1) == nil {
					stretches = append(stretches, nil)
				}
				last := &stretches[len(stretches)-1]
				*last = append(*last, plotter.XY{X: (d.Edges[bin] + d.Edges[bin+1]) / 2, Y: *y})
			}
		}
		if err := addLine(p, curve.Ensemble, i, stretches...); err != nil {
			return "", err
		}
	}
	p.Y.Max *= 1.4 // room for the legend
	return image(p)
}

func plotHistogram(d metrics.Distribution) (template.URL, error) {
	return plotCurves(d, "probability density", func(c metrics.Curve, bin int) *float64 { return &c.Density[bin] })
}

func plotPMF(d metrics.Distribution) (template.URL, error) {
	return plotCurves(d, "PMF (kT)", func(c metrics.Curve, bin int) *float64 { return c.PMF[bin] })
}

func plotProjection(projection metrics.Projection) (template.URL, error) {
	axis := func(k int) string {
		return fmt.Sprintf("PC%d (%.0f%% of MD's variance)", k+1, 100*projection.Explained[k])
	}
	p := newPlot(axis(0), axis(1))
	for i, latents := range [][][2]float32{projection.MD, projection.Generated} {
		points := make(plotter.XYs, len(latents))
		for k, latent := range latents {
			points[k] = plotter.XY{X: float64(latent[0]), Y: float64(latent[1])}
		}
		dots, err := plotter.NewScatter(points)
		if err != nil {
			return "", err
		}
		dots.Color, dots.Shape, dots.Radius = palette[i], draw.BoxGlyph{}, 0.9
		p.Add(dots)
		p.Legend.Add([]string{"md", "generated"}[i], dots)
	}
	p.Y.Max += 0.2 * (p.Y.Max - p.Y.Min)
	return image(p)
}
