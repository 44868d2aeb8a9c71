package plan

import "math"

// MaxTrials limits a spec's trials, with each seed counted.
const MaxTrials = 100_000

// Round is one part of a sweep. Its trials start from the best ones of the round before.
// Every int in its axes, exclusions and seeds is an index into the plan's patches.
type Round struct {
	Name string `json:"name,omitempty"`
	// Axes are multiplied to give the round's points.
	Axes    []Axis      `json:"axes,omitempty"`
	Exclude []Exclusion `json:"exclude,omitempty"`
	// Seeds has one patch for each seed. Every trial is repeated with each of them.
	Seeds     []int      `json:"seeds,omitempty"`
	Search    *Search    `json:"search,omitempty"`
	Objective *Objective `json:"objective,omitempty"`
	// Labels are the templates to run.
	Labels []string `json:"labels"`
	// Keep is the number of best trials that go into the next round.
	Keep  int            `json:"keep,omitempty"`
	Early *EarlyStopping `json:"early_stopping,omitempty"`
}

// Axis is a list of alternatives. Each alternative is some patches that apply together.
type Axis [][]int

// Exclusion has a list of patches for each of some parameters. It leaves out a point that has,
// for every one of those parameters, the value of a patch in its list.
type Exclusion [][]int

// EarlyStopping trains every trial for a small share of its length, and only the best ones further.
type EarlyStopping struct {
	// Looks counts the lengths at which trials are compared. The last is the full length.
	Looks int `json:"rungs"`
	// Factor is how many times longer each look is than the one before. One trial in so many goes on.
	Factor int `json:"factor"`
	// Label is that of the training.
	Label string `json:"label"`
	// The looks before the last run only Labels, with Patches added.
	Labels  []string `json:"labels"`
	Patches []int    `json:"patches,omitempty"`
}

// Share returns how much of the full training a look does. Looks are numbered from 0.
func (e *EarlyStopping) Share(look int) float64 {
	looksLeft := e.Looks - 1 - look
	return math.Pow(float64(e.Factor), float64(-looksLeft))
}

// LastLook returns the number of the look at full length. Without early stopping that is the only
// one, and has the number 0.
func (r *Round) LastLook() int {
	if r.Early == nil {
		return 0
	}
	return r.Early.Looks - 1
}

// LabelsAt returns the templates that a look runs, each after its inputs.
func (r *Round) LabelsAt(look int) []string {
	if look < r.LastLook() {
		return r.Early.Labels
	}
	return r.Labels
}

// TrialsPerPoint returns how many trials each of the round's points has: one, or a search's number.
func (r *Round) TrialsPerPoint() int {
	if r.Search == nil {
		return 1
	}
	return r.Search.Trials
}

func (r *Round) adaptive() bool {
	if r.Early != nil {
		return true
	}
	return r.Search != nil && r.Search.Adaptive(r.Search.Trials-1)
}
