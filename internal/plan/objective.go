package plan

import "encoding/json"

// Objective says which trial is best.
type Objective struct {
	// Metric is LABEL.NAME.
	Metric string
	// Goal is "min" or "max".
	Goal string
	// Guards keep a trial from winning, however good its Metric is.
	Guards []Guard
}

// Guard bars a trial in which any stage has a metric below a bound.
type Guard struct {
	// Metric is a name as a step records it, without a label.
	Metric string  `json:"metric"`
	Min    float64 `json:"min"`
	// Reason is shown beside a barred trial. It completes the sentence "The trial ...".
	Reason string `json:"reason"`
}

// NoveltyGuard returns the guard that min_novelty stands for, in a spec and in a stored plan.
func NoveltyGuard(minNovelty float64) Guard {
	return Guard{Metric: "novelty", Min: minNovelty, Reason: "copies its training frames"}
}

// Loss returns a value of the metric such that lower is better.
func (o *Objective) Loss(value float64) float64 {
	if o.Goal == "max" {
		return -value
	}
	return value
}

// storedObjective is an objective in a stored plan and in the JSON of results. The novelty guard
// has a field of its own there. The names of runs and of stored searches are digests of this text,
// so it cannot change.
type storedObjective struct {
	Metric      string  `json:"metric"`
	Goal        string  `json:"goal"`
	MinNovelty  float64 `json:"min_novelty"`
	OtherGuards []Guard `json:"guards,omitempty"`
}

// MarshalJSON writes the stored form.
func (o Objective) MarshalJSON() ([]byte, error) {
	stored := storedObjective{Metric: o.Metric, Goal: o.Goal}
	for _, guard := range o.Guards {
		if guard == NoveltyGuard(guard.Min) {
			stored.MinNovelty = guard.Min
		} else {
			stored.OtherGuards = append(stored.OtherGuards, guard)
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads the stored form.
func (o *Objective) UnmarshalJSON(data []byte) error {
	var stored storedObjective
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	o.Metric = stored.Metric
	o.Goal = stored.Goal
	o.Guards = append([]Guard{NoveltyGuard(stored.MinNovelty)}, stored.OtherGuards...)
	return nil
}
