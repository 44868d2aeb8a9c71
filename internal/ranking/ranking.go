// Package ranking is a sweep's trials as people see them. The terminal, the dashboard, results.csv and the
// sweep's page all show these values, and take their CSV and their search from here.
package ranking

import (
	"maps"
	"slices"
)

// Sweep is a sweep with its results so far.
type Sweep struct {
	Name, ID, State string
	Rounds          []Round
	// Trials are ranked: later rounds first, and within a round by the objective.
	Trials []Trial
	Curves []Curve
}

// Round is one round of a sweep. It has no metric and no goal if it ranks nothing.
type Round struct {
	Name   string `json:"name"`
	Metric string `json:"metric"`
	Goal   string `json:"goal"`
}

// Trial is one point of a sweep.
type Trial struct {
	Number int `json:"number"`
	// Round counts from 1.
	Round int `json:"round"`
	// Rank is the trial's place in its round, or 0 if it has none.
	Rank int `json:"rank,omitempty"`
	// Best marks the winner of the whole sweep.
	Best  bool   `json:"best,omitempty"`
	State string `json:"state"`
	// Note says why the trial failed or does not rank.
	Note string `json:"note,omitempty"`
	// Params are the swept values, and Settings the same values as a user would type them.
	Params   map[string]any    `json:"params"`
	Settings map[string]string `json:"-"`
	// Curves are places in the sweep's Curves.
	Curves []int `json:"curves,omitempty"`

	Metrics map[string]float64 `json:"-"`
	// Spread is the deviation of a metric over seeds.
	Spread map[string]float64 `json:"-"`
}

// Curve is the losses of a training, which several trials may share.
type Curve struct {
	Label string
	// Points is empty if the training's file of losses cannot be read.
	Points []Point
}

// Point has a training step, the loss there, and the loss on the held-out frames.
type Point [3]float32

// ParamNames returns the swept parameters that any of the trials has, in order.
func ParamNames(trials []Trial) []string {
	return names(trials, func(t Trial) map[string]string { return t.Settings })
}

// MetricNames returns the metrics that any of the trials has, in order.
func MetricNames(trials []Trial) []string {
	return names(trials, func(t Trial) map[string]float64 { return t.Metrics })
}

func names[T any](trials []Trial, values func(Trial) map[string]T) []string {
	all := map[string]T{}
	for _, t := range trials {
		maps.Copy(all, values(t))
	}
	return slices.Sorted(maps.Keys(all))
}
