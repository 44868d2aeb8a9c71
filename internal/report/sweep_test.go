package report

import (
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
	"github.com/ldfpg/ldfpg/train"
)

// largeSweep has 10,000 ranked trials whose loss follows the rate alone. The last two fifths were stopped, or failed.
func largeSweep() *Sweep {
	s := &Sweep{Name: markup, ID: "large", State: "failed", Rounds: []Round{{Metric: "a.loss", Goal: "min"}}}
	for i := range 10_000 {
		rate := 1e-4 * math.Pow(100, float64(i)/10_000)
		trial := Trial{
			Number: i + 1, Round: 1, Rank: i + 1, Best: i == 0, State: "done", Curves: []int{len(s.Curves)},
			Params:  map[string]any{"a.rate": rate, "a.name": []string{formula, markup}[i%2]},
			Metrics: map[string]float64{"a.loss": 1 + rate, "a.constant": 1, "a.other": float64(i % 7)},
		}
		curve := Curve{Label: "a", Points: make([]train.Point, 200)}
		for k := range curve.Points {
			curve.Points[k] = train.Point{Step: k + 1, Train: 1 / float64(k+1), HeldOut: 100*rate + 1/float64(k+1)}
		}
		switch {
		case i >= 9000:
			trial.Rank, trial.State, trial.Note, trial.Metrics, trial.Curves = 0, "failed", markup+strings.Repeat(" and so on", 400), nil, nil
		case i >= 6000:
			trial.Rank, trial.State, curve.Points = 0, "stopped", curve.Points[:60]
		}
		if s.Trials = append(s.Trials, trial); trial.Curves != nil {
			s.Curves = append(s.Curves, curve)
		}
	}
	return s
}

func TestALargeSweepMakesASmallPage(t *testing.T) {
	s := largeSweep()
	Equal(t, "under 8 MB", len(Must(s.HTML())(t)) < 8e6, true)
	Equal(t, "metrics", s.shownMetrics(), []string{"a.loss", "a.other"})
	kept := thin(s.Curves[0].Points, 3)
	Equal(t, "steps kept", []float32{kept[0][0], kept[1][0], kept[2][0]}, []float32{1, 100, 200})
}

func TestInteropALargeSweepCanBeSearchedAndKeepsNamesAsText(t *testing.T) {
	p := browser.Open(t, saved(t, largeSweep()))
	Mentions(t, p.Text("header"), markup, "10,000 trials", "1000 failed", "3000 stopped")
	Mentions(t, p.Text("#winner"), "Trial 1 is best", "lowest a.loss", formula)
	Equal(t, "the axis that matters most", p.Text("#axes b"), "a.rate")
	Mentions(t, p.Text("#losses"), "9,000 trainings")
	p.Look("large-sweep")

	p.Click("#more")
	Equal(t, "rows", p.Count("#trials tbody tr"), 100)
	p.Set("#filter", "failed sum(")
	Equal(t, "filtered", p.Text("#shown"), "Showing 20 of 500")
	Mentions(t, p.Text("#trials"), markup)
	rows := savedRows(t, p, "#save-ranking")
	Equal(t, "rows and a formula", []any{len(rows), rows[1][slices.Index(rows[0], "a.name")]}, []any{501, "'" + formula})
	Equal(t, "trials behind an axis", len(savedRows(t, p, "#axes .csv")), 9001)
	p.Set("#colouring", "a.name")
	Mentions(t, p.Text("#losses .legend"), markup)
	Equal(t, "elements made of a name", p.Count("#intruder"), 0)
}

func TestInteropRoundsShowApartAlsoWhenAllTheirTrialsFailed(t *testing.T) {
	done := func(number int, loss float64) Trial {
		return Trial{
			Number: number, Round: 1, Rank: number, State: "done", Params: map[string]any{"a.x": []int{number}},
			Metrics: map[string]float64{"a.gain": loss}, Spread: map[string]float64{"a.gain": 0.5},
		}
	}
	p := browser.Open(t, saved(t, &Sweep{
		Rounds: []Round{{"first", "a.gain", "max"}, {"second", "b.loss", "min"}},
		Trials: []Trial{{Number: 3, Round: 2, State: "failed", Params: map[string]any{}}, done(1, 2), done(2, 1.9)},
	}))
	Mentions(t, p.Text("main"), "No trial ranks by b.loss", "Too few trials", "No step of these trials left a loss curve")
	p.Set("#round", "1")
	Mentions(t, p.Text("main"), "Trial 1 leads this round", "highest a.gain, 2.", "with a.x = [1]", "within the spread over seeds", "1.900 ± 0.50")
}
