package compile

import (
	"errors"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/step"
)

// maxStageFaults limits how many different refusals of stages are reported.
const maxStageFaults = 20

// checkStages lets the steps refuse their stages before anything is computed.
func (b *builder) checkStages() error {
	stages, err := b.foreseeableStages()
	if err != nil {
		return err
	}
	pinnedViews := b.pinnedViews()
	views := make(map[*plan.Stage]*step.Planned, len(stages))
	faults := map[string]error{}
	for _, stage := range stages {
		if stage.Pinned != "" {
			views[stage] = pinnedViews[stage.Label]
			continue
		}
		view := viewOf(stage, views)
		views[stage] = view

		definition := b.definitions[stage.Label]
		if definition == nil {
			continue
		}
		refusal := definition.Check(view.Params, view.Inputs)
		if refusal == nil {
			continue
		}
		// One trial stands for all in which the template has the same fault.
		sameFault := stage.Label + refusal.Error()
		if faults[sameFault] == nil && len(faults) < maxStageFaults {
			faults[sameFault] = b.lastSetting[stage.Label].Errorf("%s: %v", stage.Name, refusal)
		}
	}

	var sorted []error
	for _, key := range slices.Sorted(maps.Keys(faults)) {
		sorted = append(sorted, faults[key])
	}
	return errors.Join(sorted...)
}

// foreseeableStages returns the stages of the trials that depend on no results, at their first and
// last looks, each after its inputs. It assumes that the first trial of each round wins it.
func (b *builder) foreseeableStages() ([]*plan.Stage, error) {
	graph := b.plan.Graph()
	var winner plan.Trial
	for i, round := range b.plan.Rounds {
		points := b.plan.Points(round, []plan.Trial{winner})
		if len(points) == 0 {
			return nil, b.spec.Sweep[i].At.Errorf("every point is excluded; exclude less")
		}
		for j, point := range points {
			trials, err := round.FirstTrials(point)
			if err != nil {
				return nil, err
			}
			if j == 0 {
				winner = trials[0]
			}
			for _, trial := range trials {
				graph.Passes(round, trial, 0)
				if round.Early != nil {
					graph.Passes(round, trial, round.LastLook())
				}
			}
		}
	}
	return graph.Stages, nil
}

// viewOf returns a stage as a step's check sees it. views must have the stage's inputs.
func viewOf(stage *plan.Stage, views map[*plan.Stage]*step.Planned) *step.Planned {
	view := &step.Planned{
		Label:  stage.Label,
		Step:   stage.Step,
		Key:    stage.StoreKey,
		Params: stage.Encode(func(file step.File) any { return file }),
		Inputs: map[string]*step.Planned{},
	}
	for _, input := range stage.Inputs {
		view.Inputs[input.Name] = views[input.Single()]
	}
	return view
}

// pinnedViews returns the pinned artifacts as the steps after them see them, by label.
func (b *builder) pinnedViews() map[string]*step.Planned {
	keys := distinctKeys{}
	views := map[string]*step.Planned{}
	for _, t := range b.plan.Templates {
		views[t.Label] = pinnedView(t.Label, b.pinned[t.Label], keys)
	}
	return views
}

// pinnedView rebuilds what planning once saw from an artifact's lineage, whose last entry is the
// artifact.
func pinnedView(label string, lineage []*artifacts.Manifest, keys distinctKeys) *step.Planned {
	var view *step.Planned
	byAddress := map[string]*step.Planned{}
	for _, artifact := range lineage {
		view = &step.Planned{
			Label:  label,
			Step:   artifact.Step,
			Key:    keys.of(artifact),
			Params: artifact.Params,
			Inputs: map[string]*step.Planned{},
		}
		for name, address := range artifact.Inputs {
			if input, ok := byAddress[address]; ok {
				view.Inputs[name] = input
			}
		}
		byAddress[artifact.Address] = view
	}
	return view
}

// distinctKeys shows artifacts that have one key and different addresses with different keys, so
// that a step can refuse to mix them. It holds the address of the first artifact with each key.
type distinctKeys map[string]string

func (first distinctKeys) of(artifact *artifacts.Manifest) string {
	if first[artifact.Key] == "" {
		first[artifact.Key] = artifact.Address
	}
	if first[artifact.Key] == artifact.Address {
		return artifact.Key
	}
	return artifact.Address
}
