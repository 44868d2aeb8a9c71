package steps

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

// paramsOf returns those of a planned stage's parameters that T has.
func paramsOf[T any](stage *step.Planned) (params T) {
	_ = json.Unmarshal(stage.Params, &params) // a plugin's parameters may be anything; they then count as not set
	return params
}

// oneLineage is embedded in parameters to refuse inputs that come from different frames or latents.
// Their shapes could agree, and the result would be wrong without a sign.
type oneLineage struct{}

func (oneLineage) CheckInputs(inputs map[string]*step.Planned) error {
	first, seen := map[string]*step.Planned{}, map[*step.Planned]bool{}
	var walk func(inputs map[string]*step.Planned) error
	walk = func(inputs map[string]*step.Planned) error {
		for _, name := range []string{"frames", "encoder", "latents"} {
			if stage := inputs[name]; stage != nil && first[name] == nil {
				first[name] = stage
			} else if stage != nil && stage.Key != first[name].Key {
				return fmt.Errorf("its inputs rest on different %s, from %s and from %s; give all of them the same", name, first[name].Label, stage.Label)
			}
		}
		for _, stage := range inputs {
			if !seen[stage] {
				seen[stage] = true
				if err := walk(stage.Inputs); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk(inputs)
}

// untuned returns the stage that first trained a decoder.
func untuned(decoder *step.Planned) *step.Planned {
	for decoder.Step == tuningStep {
		decoder = decoder.Inputs["decoder"]
	}
	return decoder
}

var plannedProteins sync.Map // by the key of a frames stage

// plannedProtein returns the atoms that a frames stage will keep, so that what depends on them can be
// refused before anything trains. It returns nil for a topology that the stage itself will refuse.
func plannedProtein(frames *step.Planned) *md.Topology {
	if known, ok := plannedProteins.Load(frames.Key); ok {
		return known.(*md.Topology)
	}
	var protein *md.Topology
	if frames.Step == framesStep {
		if system, err := paramsOf[framesParams](frames).open(); err == nil {
			protein = &system.Heavy
		}
	}
	plannedProteins.Store(frames.Key, protein)
	return protein
}
