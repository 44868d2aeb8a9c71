package report

import (
	"bytes"
	"encoding/base64"
	"errors"
	"html/template"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The colours stay apart for readers who do not see red and green.
var palette = []color.Color{
	color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0xd5, 0x5e, 0x00, 0xff},
	color.RGBA{0x00, 0x9e, 0x73, 0xff}, color.RGBA{0xcc, 0x79, 0xa7, 0xff},
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = x, y, true
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", 10
	}
	return p
}

func addLine(p *plot.Plot, name string, colour int, points plotter.XYs) error {
	line, err := plotter.NewLine(points)
	if err != nil {
		return err
	}
	line.Color, line.Width = palette[colour], 1.5
	p.Add(line)
	p.Legend.Add(name, line)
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
