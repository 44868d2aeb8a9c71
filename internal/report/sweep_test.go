package report

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/ranking"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

// largeSweep has 10,000 trials whose loss follows the rate alone. The first 6,000 are ranked, the
// next 3,000 were stopped, and the rest failed.
func largeSweep() *ranking.Sweep {
	s := &ranking.Sweep{Name: markup, ID: "large", State: "failed"}
	s.Rounds = []ranking.Round{{Metric: "a.loss", Goal: "min"}}
	for i := range 10_000 {
		rate := 1e-4 * math.Pow(100, float64(i)/10_000)
		name := []string{formula, markup}[i%2]
		trial := ranking.Trial{Number: i + 1, Round: 1, Params: map[string]any{"a.rate": rate, "a.name": name}}
		trial.Settings = map[string]string{"a.rate": fmt.Sprint(rate), "a.name": name}
		trained := func(points int) {
			trial.Metrics = map[string]float64{"a.loss": 1 + rate, "a.constant": 1, "a.other": float64(i % 7)}
			trial.Curves = []int{len(s.Curves)}
			s.Curves = append(s.Curves, fallingCurve(points, 100*rate))
		}
		switch {
		case i < 6000:
			trial.State = "done"
			trial.Rank = i + 1
			trial.Best = i == 0
			trained(200)
		case i < 9000:
			trial.State = "stopped"
			trained(60)
		default:
			trial.State = "failed"
			trial.Note = markup + strings.Repeat(" and so on", 400)
		}
		s.Trials = append(s.Trials, trial)
	}
	return s
}

// fallingCurve has a held-out loss that stays a gap above the training's.
func fallingCurve(points int, gap float64) ranking.Curve {
	curve := ranking.Curve{Label: "a"}
	for update := 1; update <= points; update++ {
		loss := 1 / float64(update)
		curve.Points = append(curve.Points, ranking.Point{float32(update), float32(loss), float32(loss + gap)})
	}
	return curve
}

func TestObjectivesComeFirstAndThenHeadlinesWhileThereIsRoom(t *testing.T) {
	trial := func(value float64) ranking.Trial {
		figures := map[string]float64{"z.held_out.rmwd": value, "z.held_out.jsd_bb_each": value}
		for _, letter := range "abcdefghijkl" {
			figures["a."+string(letter)] = value
		}
		return ranking.Trial{Metrics: figures}
	}
	want := []string{
		"a.l", "z.held_out.jsd_bb_each", "z.held_out.rmwd", "a.a", "a.b", "a.c", "a.d", "a.e", "a.f", "a.g",
	}
	s := sweepView{&ranking.Sweep{Rounds: []ranking.Round{{}, {Metric: "a.l"}}, Trials: []ranking.Trial{trial(1)}}}
	Equal(t, "the metrics of one trial, of which none varies", s.shownMetrics(), want)
	s.Trials = append(s.Trials, trial(2))
	Equal(t, "the metrics of two trials", s.shownMetrics(), want)
}

func TestALargeSweepMakesASmallPage(t *testing.T) {
	s := largeSweep()
	Equal(t, "a page under 8 MB", len(Must(SweepPage(s))(t)) < 8e6, true)
	Equal(t, "unpacked data under 8 MB", len(Must(json.Marshal(sweepView{s}.data()))(t)) < 8e6, true)
	Equal(t, "metrics", sweepView{s}.shownMetrics(), []string{"a.loss", "a.other"})
	kept := thin(s.Curves[0].Points, 3)
	Equal(t, "steps kept", []float32{kept[0][0], kept[1][0], kept[2][0]}, []float32{1, 100, 200})
}

func TestInteropALargeSweepCanBeSearchedAndKeepsNamesAsText(t *testing.T) {
	p := browser.Open(t, savedSweep(t, largeSweep()))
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
	Equal(t, "saved rows", len(rows), 501)
	column := slices.Index(rows[0], "a.name")
	Equal(t, "a formula in a CSV", rows[1][column], "'"+formula)
	Equal(t, "trials behind an axis", len(savedRows(t, p, "#axes .csv")), 9001)
	p.Set("#colouring", "a.name")
	Mentions(t, p.Text("#losses .legend"), markup)
	Equal(t, "elements made of a name", p.Count("#intruder"), 0)
}

func TestInteropRoundsShowApartAlsoWhenAllTheirTrialsFailed(t *testing.T) {
	done := func(number int, gain float64) ranking.Trial {
		return ranking.Trial{
			Number: number, Round: 1, Rank: number, State: "done",
			Params:  map[string]any{"a.x": []int{number}},
			Metrics: map[string]float64{"a.gain": gain},
			Spread:  map[string]float64{"a.gain": 0.5},
		}
	}
	failed := ranking.Trial{Number: 3, Round: 2, State: "failed", Params: map[string]any{}}
	p := browser.Open(t, savedSweep(t, &ranking.Sweep{
		Rounds: []ranking.Round{
			{Name: "first", Metric: "a.gain", Goal: "max"},
			{Name: "second", Metric: "b.loss", Goal: "min"},
		},
		Trials: []ranking.Trial{failed, done(1, 2), done(2, 1.9)},
	}))
	Mentions(t, p.Text("main"),
		"No trial ranks by b.loss", "Too few trials", "No step of these trials left a loss curve")
	p.Set("#round", "1")
	Mentions(t, p.Text("main"), "Trial 1 leads this round", "highest a.gain, 2.", "with a.x = [1]",
		"within the spread over seeds", "1.900 ± 0.50")
}

func savedSweep(t *testing.T, sweep *ranking.Sweep) string {
	return Write(t, t.TempDir(), "sweep.html", Must(SweepPage(sweep))(t))
}

func TestInteropThePageFindsAndSavesWhatTheDashboardWould(t *testing.T) {
	sweep := &ranking.Sweep{Rounds: []ranking.Round{{}}}
	for i, width := range []string{"16", "160", "[16,32]", "a=b"} {
		sweep.Trials = append(sweep.Trials, ranking.Trial{
			Number:   i + 1,
			Round:    1,
			State:    "done",
			Params:   map[string]any{"a.width": width},
			Settings: map[string]string{"a.width": width},
		})
	}
	sweep.Trials[1].Note = "Out of memory"
	all := ranking.NewCSV(sweep.Trials, nil)
	p := browser.Open(t, savedSweep(t, sweep))
	for _, typed := range []string{"16", "width=16", "width=", "width=[16,32]", "=a=", " DONE  memory ", "none"} {
		want := all.Header
		for i, trial := range sweep.Trials {
			if ranking.NewSearch(typed).Finds(trial.SearchText()) {
				want += all.Lines[i]
			}
		}
		p.Set("#filter", typed)
		_, got := p.Download("#save-ranking")
		Equal(t, "what is saved of "+typed, got, want)
	}
}

func TestACurveThatAPluginMeantOtherwiseHasNoPoints(t *testing.T) {
	ours := []byte(`[{"step": 2, "train": 0.5, "held_out": 0.75}]`)
	Equal(t, "a training's", CurvePoints(ours), []ranking.Point{{2, 0.5, 0.75}})
	Equal(t, "another file", CurvePoints([]byte(`{"x": [1, 2]}`)), nil)
}
