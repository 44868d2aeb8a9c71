package steps

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

// paramsOf returns those of a planned stage's parameters that T has.
func paramsOf[T any](stage *step.Planned) T {
	var params T
	// A plugin's parameters may be of any type. Those that do not fit count as not set.
	_ = json.Unmarshal(stage.Params, &params)
	return params
}

// oneLineage is embedded in the parameters of a step whose only check of its inputs is checkLineage.
type oneLineage struct{}

func (oneLineage) CheckInputs(inputs map[string]*step.Planned) error { return checkLineage(inputs) }

// checkLineage refuses inputs that come from different frames, encoders or latents. Their shapes could
// agree, and the result would be wrong without a sign.
func checkLineage(inputs map[string]*step.Planned) error {
	l := lineage{sources: map[string]*step.Planned{}, visited: map[*step.Planned]bool{}}
	return l.visit(inputs)
}

// lineage walks all that some inputs came from.
type lineage struct {
	sources map[string]*step.Planned // the first stage that was met under each input name
	visited map[*step.Planned]bool
}

func (l lineage) visit(inputs map[string]*step.Planned) error {
	for _, name := range []string{"frames", "encoder", "latents"} {
		if err := l.meet(name, inputs[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		stage := inputs[name]
		if l.visited[stage] {
			continue
		}
		l.visited[stage] = true
		if err := l.visit(stage.Inputs); err != nil {
			return err
		}
	}
	return nil
}

func (l lineage) meet(name string, stage *step.Planned) error {
	if stage == nil {
		return nil
	}
	first, met := l.sources[name]
	if !met {
		l.sources[name] = stage
		return nil
	}
	if stage.Key != first.Key {
		return fmt.Errorf("its inputs rest on different %s, from %s and from %s; give all of them the same",
			name, first.Label, stage.Label)
	}
	return nil
}

// untuned returns the stage that first trained a decoder.
func untuned(decoder *step.Planned) *step.Planned {
	for decoder.Step == tuningName {
		decoder = decoder.Inputs["decoder"]
	}
	return decoder
}

// plannedProteins saves a sweep from reading a topology once for each trial. Its keys are those of
// frames stages.
var plannedProteins sync.Map

// plannedProtein returns the atoms that a frames stage will keep, so that what depends on them can be
// refused before anything trains. It returns nil if they cannot be known yet.
func plannedProtein(frames *step.Planned) *md.Topology {
	if known, ok := plannedProteins.Load(frames.Key); ok {
		return known.(*md.Topology)
	}
	protein := readPlannedProtein(frames)
	plannedProteins.Store(frames.Key, protein)
	return protein
}

func readPlannedProtein(frames *step.Planned) *md.Topology {
	if frames.Step != framesName {
		return nil
	}
	system, err := paramsOf[framesParams](frames).openSystem()
	if err != nil {
		return nil // The frames stage will report it.
	}
	return &system.Heavy
}
