package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/internal/ranking"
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
	Rounds  []ranking.Round `json:"rounds"`
	Metrics []string        `json:"metrics"`
	Units   []string        `json:"units"` // by metric
	Trials  []trialData     `json:"trials"`
	Curves  []curveData     `json:"curves"`
	// CSVHeader goes before the lines of the trials that the user saves.
	CSVHeader string `json:"csv_header"`
}

// trialData has a value and a spread for each metric shown, or nil where the trial has none.
type trialData struct {
	ranking.Trial
	Values  []*float64 `json:"values"`
	Spreads []*float64 `json:"spreads,omitempty"`
	// Searchable is the text that the page's filter looks through, and CSV is the trial's line in a saved ranking.
	Searchable string `json:"searchable"`
	CSV        string `json:"csv"`
}

type curveData struct {
	Label  string          `json:"label"`
	Points []ranking.Point `json:"points"`
}

func (s sweepView) data() sweepData {
	shown := s.shownMetrics()
	trials := withShortNotes(s.Trials)
	csv := ranking.NewCSV(trials, shown)
	data := sweepData{
		CSVHeader: csv.Header,
		Rounds:    s.Rounds,
		Metrics:   shown,
		Units:     make([]string, len(shown)),
		Trials:    make([]trialData, len(s.Trials)),
		Curves:    make([]curveData, len(s.Curves)),
	}
	for i, name := range shown {
		data.Units[i] = metrics.UnitOf(name)
	}
	for i, trial := range trials {
		data.Trials[i] = newTrialData(trial, shown, csv.Lines[i])
	}
	for i, curve := range s.Curves {
		points := max(fewestPoints, mostPoints/len(s.Curves))
		data.Curves[i] = curveData{Label: curve.Label, Points: thin(curve.Points, points)}
	}
	return data
}

func withShortNotes(trials []ranking.Trial) []ranking.Trial {
	trials = slices.Clone(trials)
	for i, trial := range trials {
		if note := []rune(trial.Note); len(note) > longestNote {
			trials[i].Note = string(note[:longestNote]) + "…"
		}
	}
	return trials
}

func newTrialData(t ranking.Trial, shown []string, csvLine string) trialData {
	data := trialData{Trial: t, Values: pick(t.Metrics, shown), Searchable: t.SearchText(), CSV: csvLine}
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
func thin(points []ranking.Point, most int) []ranking.Point {
	kept := make([]ranking.Point, min(most, len(points)))
	gaps := max(1, len(kept)-1)
	for i := range kept {
		kept[i] = points[i*(len(points)-1)/gaps]
	}
	return kept
}

// shownMetrics returns all the objectives. While there is room it adds the headline scores, and
// then whatever else differs between trials.
func (s sweepView) shownMetrics() []string {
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
func (s sweepView) varyingMetrics() []string {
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
