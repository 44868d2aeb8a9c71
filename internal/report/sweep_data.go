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

// sweepData is what the scripts of a sweep's page read.
type sweepData struct {
	Rounds  []Round     `json:"rounds"`
	Metrics []string    `json:"metrics"`
	Units   []string    `json:"units"` // by metric
	Trials  []trialData `json:"trials"`
	Curves  []curveData `json:"curves"`
}

// trialData has a value and a spread for each metric shown, or nil where the trial has none.
type trialData struct {
	Trial
	Values  []*float64 `json:"values"`
	Spreads []*float64 `json:"spreads,omitempty"`
}

type curveData struct {
	Label  string       `json:"label"`
	Points [][3]float32 `json:"points"` // the training step, its loss and the held-out loss
}

func (s *Sweep) data() sweepData {
	shown := s.shownMetrics()
	data := sweepData{
		Rounds:  s.Rounds,
		Metrics: shown,
		Units:   make([]string, len(shown)),
		Trials:  make([]trialData, len(s.Trials)),
		Curves:  make([]curveData, len(s.Curves)),
	}
	for i, name := range shown {
		data.Units[i] = metrics.UnitOf(name)
	}
	for i, trial := range s.Trials {
		data.Trials[i] = trial.data(shown)
	}
	for i, curve := range s.Curves {
		points := max(fewestPoints, mostPoints/len(s.Curves))
		data.Curves[i] = curveData{Label: curve.Label, Points: thin(curve.Points, points)}
	}
	return data
}

func (t Trial) data(shown []string) trialData {
	if note := []rune(t.Note); len(note) > longestNote {
		t.Note = string(note[:longestNote]) + "…"
	}
	data := trialData{Trial: t, Values: pick(t.Metrics, shown)}
	if len(t.Spread) > 0 {
		data.Spreads = pick(t.Spread, shown)
	}
	return data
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
	gaps := max(1, len(kept)-1)
	for i := range kept {
		p := points[i*(len(points)-1)/gaps]
		kept[i] = [3]float32{float32(p.Step), float32(p.Train), float32(p.HeldOut)}
	}
	return kept
}

// shownMetrics returns all the objectives. While there is room it adds the headline scores, and
// then whatever else differs between trials.
func (s *Sweep) shownMetrics() []string {
	shown := []string{}
	add := func(name string) {
		if name != "" && !slices.Contains(shown, name) {
			shown = append(shown, name)
		}
	}
	for _, round := range s.Rounds {
		add(round.Metric)
	}
	room := max(len(shown), mostMetrics)
	varying := s.varyingMetrics()
	for _, name := range slices.Concat(headlines(varying), varying) {
		if len(shown) < room {
			add(name)
		}
	}
	return shown
}

// varyingMetrics returns, sorted, the metrics that differ between trials, or all if none does.
func (s *Sweep) varyingMetrics() []string {
	firstValue := map[string]float64{}
	varies := map[string]bool{}
	for _, trial := range s.Trials {
		for name, value := range trial.Metrics {
			first, seen := firstValue[name]
			if !seen {
				firstValue[name] = value
			} else if value != first {
				varies[name] = true
			}
		}
	}
	if len(varies) == 0 {
		return slices.Sorted(maps.Keys(firstValue))
	}
	return slices.Sorted(maps.Keys(varies))
}

// headlines returns those of some metrics, named LABEL.FIGURE, that are headline scores against the
// held-out frames. They come in the order of their definitions.
func headlines(names []string) []string {
	var found []string
	for _, d := range metrics.Definitions {
		for _, name := range names {
			_, figure, _ := strings.Cut(name, ".")
			if d.Headline && figure == metrics.HeldOut+d.Name {
				found = append(found, name)
			}
		}
	}
	return found
}
