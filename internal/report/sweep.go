package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/train"
)

// These keep the page of a large sweep to a few megabytes.
const (
	mostMetrics  = 10
	mostPoints   = 100_000 // over all curves
	fewestPoints = 5       // of one curve
	longestNote  = 300
)

// Sweep is what the report of a sweep shows.
type Sweep struct {
	Name, ID, State string
	Rounds          []Round
	Trials          []Trial // ranked
	Curves          []Curve
}

// Round is one scan of a sweep. It has no metric and no goal if it ranks nothing.
type Round struct {
	Name   string `json:"name"`
	Metric string `json:"metric"`
	Goal   string `json:"goal"`
}

// Trial is one point of a sweep.
type Trial struct {
	Number int            `json:"number"`
	Round  int            `json:"round"` // from 1
	Rank   int            `json:"rank,omitempty"`
	Best   bool           `json:"best,omitempty"` // of the whole sweep
	State  string         `json:"state"`
	Note   string         `json:"note,omitempty"`
	Params map[string]any `json:"params"`
	Curves []int          `json:"curves,omitempty"` // places in the sweep's Curves

	Metrics map[string]float64 `json:"-"`
	Spread  map[string]float64 `json:"-"` // over seeds
}

// Curve is the losses of a training, which several trials may share.
type Curve struct {
	Label  string
	Points []train.Point
}

// HTML returns the page.
func (s *Sweep) HTML() ([]byte, error) {
	type trial struct {
		Trial
		Values  []*float64 `json:"values"`
		Spreads []*float64 `json:"spreads,omitempty"`
	}
	type curve struct {
		Label  string       `json:"label"`
		Points [][3]float32 `json:"points"`
	}
	data := struct {
		Rounds  []Round  `json:"rounds"`
		Metrics []string `json:"metrics"`
		Units   []string `json:"units"`
		Trials  []trial  `json:"trials"`
		Curves  []curve  `json:"curves"`
	}{s.Rounds, s.shownMetrics(), []string{}, []trial{}, []curve{}}
	for _, name := range data.Metrics {
		data.Units = append(data.Units, metrics.UnitOf(name))
	}
	for _, t := range s.Trials {
		if note := []rune(t.Note); len(note) > longestNote {
			t.Note = string(note[:longestNote]) + "…"
		}
		row := trial{Trial: t, Values: pick(t.Metrics, data.Metrics)}
		if len(t.Spread) > 0 {
			row.Spreads = pick(t.Spread, data.Metrics)
		}
		data.Trials = append(data.Trials, row)
	}
	for _, c := range s.Curves {
		data.Curves = append(data.Curves, curve{c.Label, thin(c.Points, max(fewestPoints, mostPoints/len(s.Curves)))})
	}
	return newPage(s, data).render("sweep")
}

func pick(values map[string]float64, names []string) []*float64 {
	picked := make([]*float64, len(names))
	for i, name := range names {
		if value, ok := values[name]; ok {
			picked[i] = &value
		}
	}
	return picked
}

// thin keeps the first point, the last, and others evenly between.
func thin(points []train.Point, most int) [][3]float32 {
	kept := make([][3]float32, min(most, len(points)))
	for i := range kept {
		p := points[i*(len(points)-1)/max(1, len(kept)-1)]
		kept[i] = [3]float32{float32(p.Step), float32(p.Train), float32(p.HeldOut)}
	}
	return kept
}

// shownMetrics returns the objectives, then the headline scores, then whatever else differs between trials.
func (s *Sweep) shownMetrics() []string {
	first, varies := map[string]float64{}, map[string]bool{}
	for _, t := range s.Trials {
		for name, value := range t.Metrics {
			if before, seen := first[name]; !seen {
				first[name] = value
			} else if before != value {
				varies[name] = true
			}
		}
	}
	shown := []string{}
	add := func(name string) {
		if name != "" && !slices.Contains(shown, name) {
			shown = append(shown, name)
		}
	}
	for _, r := range s.Rounds {
		add(r.Metric)
	}
	objectives, others := len(shown), slices.Sorted(maps.Keys(varies))
	if len(others) == 0 {
		others = slices.Sorted(maps.Keys(first))
	}
	for _, d := range metrics.Definitions {
		for _, name := range others {
			if _, figure, _ := strings.Cut(name, "."); d.Headline && figure == metrics.HeldOut+d.Name {
				add(name)
			}
		}
	}
	for _, name := range others {
		add(name)
	}
	return shown[:min(len(shown), max(objectives, mostMetrics))]
}

// States returns how many trials are in each state.
func (s *Sweep) States() map[string]int {
	states := map[string]int{}
	for _, t := range s.Trials {
		states[t.State]++
	}
	return states
}

// Unread counts the curves that have no points.
func (s *Sweep) Unread() (n int) {
	for _, c := range s.Curves {
		if len(c.Points) == 0 {
			n++
		}
	}
	return n
}
