package report

import "github.com/ldfpg/ldfpg/train"

// Sweep is what the report of a sweep shows.
type Sweep struct {
	Name, ID, State string
	Rounds          []Round
	Trials          []Trial // ranked
	Curves          []Curve
}

// Round is one search of a sweep. It has no metric and no goal if it ranks nothing.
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
func (s *Sweep) HTML() ([]byte, error) { return render("sweep", s, s.data()) }

// States returns how many trials are in each state.
func (s *Sweep) States() map[string]int {
	states := map[string]int{}
	for _, t := range s.Trials {
		states[t.State]++
	}
	return states
}

// Unread counts the curves that have no points.
func (s *Sweep) Unread() int {
	unread := 0
	for _, c := range s.Curves {
		if len(c.Points) == 0 {
			unread++
		}
	}
	return unread
}
