package report

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/metrics"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// markup would add an element, or end the page's data, wherever it was not kept as text.
const markup = `</script><img id="intruder" src="x">`

// formula would be run by a spreadsheet, if a CSV file had it unquoted.
const formula = "=SUM(A1)"

func exampleDataset(t *testing.T, part md.Selection, frames int) *md.Dataset {
	topology, trajectory := Example(t)
	system := Must(part.Open(topology))(t)
	first := md.Scan{Runs: []string{trajectory}, Span: md.Span{Stop: frames, Stride: 1}}
	return Must(md.Prepare(t.Context(), system, first, t.TempDir(), func(int) {}))(t)
}

// fitOfCopies reports on some of a dataset's own frames.
func fitOfCopies(t *testing.T, d *md.Dataset, structures int) *Fit {
	var copies metrics.Sample
	for _, row := range train.Spread(md.Sequence(d.Frames.Len()), structures) {
		copies.Add(Must(d.Frames.Gather([]int{row}))(t))
	}
	figures, portrait, err := metrics.Portray(t.Context(), d, &copies, linalg.Matrix{})
	OK(t, err)
	return &Fit{
		Counts:   metrics.Figures{"frames": float64(d.Frames.Len()), "runs": 1},
		Figures:  figures,
		Analysis: metrics.Analysis{Portrait: portrait},
		Film:     Must(NewFilm(d, &copies))(t),
	}
}

func saved(t *testing.T, report interface{ HTML() ([]byte, error) }) string {
	return Write(t, t.TempDir(), "page.html", Must(report.HTML())(t))
}

func savedRows(t *testing.T, p *browser.Page, button string) [][]string {
	_, text := p.Download(button)
	return Must(csv.NewReader(strings.NewReader(text)).ReadAll())(t)
}

func TestAReelKeepsItsStructures(t *testing.T) {
	d := exampleDataset(t, md.Selection{}, 200)
	reel := fitOfCopies(t, d, 2).Film.MD
	packed := make([]int16, longestReel*len(d.Reference))
	decoded := Must(binary.Decode(reel.Coordinates, binary.LittleEndian, packed))(t)
	Equal(t, "bytes", decoded, len(reel.Coordinates))
	var last []float32
	for _, v := range packed[len(packed)-len(d.Reference):] {
		last = append(last, float32(float64(v)*reel.Unit))
	}
	want := Must(d.Frames.Gather([]int{196}))(t)
	geom.Superpose(last, want, nil)
	Tolerance{Abs: 1e-3}.Check(t, "the last structure", last, want)
}

func TestSettingsShowValuesAndDigestsAndLeaveOutNamesAndTheUnset(t *testing.T) {
	s := Stage{Unkeyed: []string{"every"}, Params: []byte(`{
		"seed": 12345678901234567, "none": null, "empty": [], "every": 60, "v": {"x": {"d": [1, 2]}},
		"topology": {"name": "a.pdb", "sha256": "0123456789abcdef"},
		"trajectories": [{"name": "a.xtc", "sha256": "aa"}, {"name": "b.xtc", "sha256": "bb"}]}`)}
	Equal(t, "settings", Must(s.Settings())(t), map[string]string{
		"seed":         "12345678901234567",
		"v":            "{x: {d: [1, 2]}}",
		"topology":     "0123456789ab",
		"trajectories": "[aa, bb]",
	})
	fit := Fit{Stages: []Stage{s}}
	Equal(t, "sources", Must(fit.Sources())(t), []Source{
		{Stage: 1, Role: "topology", SHA256: "0123456789abcdef"},
		{Stage: 1, Role: "trajectory 1", SHA256: "aa"},
		{Stage: 1, Role: "trajectory 2", SHA256: "bb"},
	})
}

// fitWithOddNames has markup or a formula wherever a name comes from the user.
func fitWithOddNames(t *testing.T) *Fit {
	d := exampleDataset(t, md.Selection{}, 200)
	for i := 10; i < len(d.Residues); i++ {
		d.Residues[i].Chain = markup
	}
	d.Residues[0].Name = formula
	f := fitOfCopies(t, d, 20)
	variable := metrics.Variable{Formula: markup}
	values := []metrics.Values{{Ensemble: "md", Values: []float64{1, 2}}}
	f.Analysis.Variables = []metrics.Distribution{variable.Distribution(markup, 0, values)}
	f.Trainings = []Training{{Name: markup, Step: markup, Curve: []train.Point{{Step: 1}}}}
	params := map[string]any{"text": markup, markup: map[string]string{"sha256": "00"}}
	f.Stages = []Stage{{
		Step:    markup,
		Device:  "xla",
		Program: markup,
		Needs:   map[string]string{markup: "gone"},
		Params:  Must(json.Marshal(params))(t),
	}}
	return f
}

func TestInteropNamesInAFitStayText(t *testing.T) {
	p := browser.Open(t, saved(t, fitWithOddNames(t)))
	p.Set("#residue", "12")
	for _, place := range []string{
		"#chosen", "#torsions", "#rmsf svg", "#variables h3", "#variable-0 svg",
		"#losses", "#stages", "#sources",
	} {
		Mentions(t, p.Text(place), markup)
	}
	Equal(t, "elements made of a name", p.Count("#intruder"), 0)
	Equal(t, "the devices of the stages", p.Text("#time .legend"), "xla")
	Equal(t, "a formula in a CSV", savedRows(t, p, "#rmsf .csv")[1][0], "'"+formula+" A 1")
	Equal(t, "a negative number in a CSV", savedRows(t, p, "#torsions .csv")[1][1], "-175")
	Equal(t, "lines of two ensembles in two chains", p.Count(`#rmsf [aria-label="line"] path`), 4)

	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Texts   []string `xml:"text"`
	}
	_, text := p.Download("#losses .svg")
	OK(t, xml.Unmarshal([]byte(text), &svg))
	Equal(t, "title and legend", svg.Texts, []string{"Loss of " + markup, "training", "held out"})
	Mentions(t, p.Text("#verdict"), "near copies")
	p.Look("names")
}

func TestInteropAFitOfTwoResiduesAndOneStructure(t *testing.T) {
	d := exampleDataset(t, md.Selection{Residues: []string{"10-11"}}, 20)
	p := browser.Open(t, saved(t, fitOfCopies(t, d, 1)))
	Mentions(t, p.Text("#no-angles"), "no Ramachandran map")
	Equal(t, "torsions of two glycines", p.Count("#torsions figure"), 2)
	Equal(t, "structures", p.Text("#position"), "1 of 1")
	Equal(t, "the page shows a NaN", strings.Contains(p.Text("main"), "NaN"), false)
	p.Look("dipeptide")
}

func TestInteropWithoutWebGLThePageSaysSoAndWorks(t *testing.T) {
	d := exampleDataset(t, md.Selection{}, 20)
	path := saved(t, fitOfCopies(t, d, 20))
	p := browser.Open(t, path)
	Equal(t, "viewers", p.Count("#viewer canvas"), 1)
	p.Run(chromedp.ActionFunc(func(ctx context.Context) error {
		const disableWebGL = "HTMLCanvasElement.prototype.getContext = () => null"
		_, err := cdppage.AddScriptToEvaluateOnNewDocument(disableWebGL).Do(ctx)
		return err
	}))
	p.Go(path)
	Equal(t, "viewers", p.Count("#viewer canvas"), 0)
	Mentions(t, p.Text("#structures"), "no WebGL")
	Mentions(t, p.Text("#verdict"), "these grades are strict")
	p.Click("#next")
	Mentions(t, p.Text("#torsions"), "χ1, ASN A 1")
}
