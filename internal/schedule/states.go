package schedule

import (
	"context"
	"slices"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Skipped is the state of a stage whose input failed.
const Skipped = "skipped"

// visitStage returns a stage's state, and hands out its ticket if it can start. The walk must have
// visited the stage's inputs, which come before it in a pass.
func (w *walk) visitStage(ctx context.Context, stage *plan.Stage) (string, error) {
	if w.Known(stage) != nil {
		return records.Done, nil
	}
	if state, ok := w.states[stage]; ok {
		return state, nil
	}
	state, err := w.firstVisit(ctx, stage)
	if err != nil {
		return "", err
	}
	if state != records.Done {
		w.states[stage] = state
	}
	return state, nil
}

func (w *walk) firstVisit(ctx context.Context, stage *plan.Stage) (string, error) {
	isRunning := w.running[stage.Key]
	switch {
	case w.hasFailed(stage):
		return records.Failed, nil
	case isRunning && !w.isSurvey:
		// A survey goes on to ask the store, since its list of running stages may be out of date.
		return records.Running, nil
	case !w.inputsKnown(stage):
		return w.stateWithoutInputs(stage), nil
	case w.isFull():
		return records.Pending, nil
	}

	place, err := w.Locate(ctx, stage)
	if err != nil {
		return "", err
	}
	if place.Artifact != nil {
		return records.Done, nil
	}
	if isRunning {
		return records.Running, nil
	}
	if !w.isSurvey {
		w.ready = append(w.ready, stage.Ticket())
		w.room--
	}
	return records.Pending, nil
}

func (w *walk) inputsKnown(stage *plan.Stage) bool {
	for input := range stage.InputStages() {
		if w.Known(input) == nil {
			return false
		}
	}
	return true
}

// stateWithoutInputs returns the state of a stage of which some input is not done.
func (w *walk) stateWithoutInputs(stage *plan.Stage) string {
	for input := range stage.InputStages() {
		state := w.states[input]
		if state == records.Failed || state == Skipped {
			return Skipped
		}
	}
	return records.Pending
}

// prefetch asks the store for the first looks of many trials at once. A survey needs them all, and
// a bucket would take too long to answer for one after the other.
func (w *walk) prefetch(ctx context.Context, studies []*study) error {
	needsNoLookup := func(stage *plan.Stage) bool {
		return w.Known(stage) != nil || !w.inputsKnown(stage)
	}
	for _, stages := range w.firstLooksByLabel(studies) {
		stages = slices.DeleteFunc(stages, needsNoLookup)
		err := parallel.Waiting(ctx, len(stages), func(i int) error {
			_, err := w.Locate(ctx, stages[i])
			return err
		})
		if err != nil {
			return err
		}
		// The locator forgets what it did not find. Noting it here saves a second lookup.
		for _, stage := range stages {
			hasBegun := w.hasFailed(stage) || w.running[stage.Key]
			if !hasBegun && w.Known(stage) == nil {
				w.states[stage] = records.Pending
			}
		}
	}
	return nil
}

// firstLooksByLabel returns the distinct stages of the trials' first looks, in a group for each
// label. Every stage's inputs are in earlier groups.
func (w *walk) firstLooksByLabel(studies []*study) [][]*plan.Stage {
	var groups [][]*plan.Stage
	seen := map[*plan.Stage]bool{}
	add := func(pass plan.Pass) {
		if groups == nil {
			groups = make([][]*plan.Stage, len(pass))
		}
		for i, stage := range pass {
			if !seen[stage] {
				seen[stage] = true
				groups[i] = append(groups[i], stage)
			}
		}
	}
	for _, st := range studies {
		for _, t := range st.trials {
			for _, pass := range t.look(w.graph, 0).passes {
				add(pass)
			}
		}
	}
	return groups
}
