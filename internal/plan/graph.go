package plan

import (
	"fmt"
	"maps"
	"slices"
)

// Graph makes a plan's stages as they are asked for. Stages with equal keys are one.
// It is not for concurrent use.
type Graph struct {
	*Plan
	// Stages are those made so far, each after its inputs.
	Stages []*Stage

	byKey      map[string]*Stage
	byPosition map[string]*Stage   // by the position's JSON
	lineages   map[string][]string // by label
	firstPins  map[string]string   // the address of the first pinned artifact with each key
}

// Graph returns a graph with no stages yet.
func (p *Plan) Graph() *Graph {
	g := &Graph{
		Plan:       p,
		byKey:      map[string]*Stage{},
		byPosition: map[string]*Stage{},
		lineages:   map[string][]string{},
		firstPins:  map[string]string{},
	}
	for _, t := range p.Templates {
		g.lineages[t.Label] = p.Lineage(t.Label)
		if t.Pinned != "" && g.firstPins[t.PinnedKey] == "" {
			g.firstPins[t.PinnedKey] = t.Pinned
		}
	}
	return g
}

// Stage returns the stage at a position.
func (g *Graph) Stage(position Position) *Stage {
	position = g.trim(position)
	id := string(JSON(position))
	if stage, ok := g.byPosition[id]; ok {
		return stage
	}

	stage := g.newStage(position)
	if equal, ok := g.byKey[stage.Key]; ok {
		stage = equal
	} else {
		g.byKey[stage.Key] = stage
		g.Stages = append(g.Stages, stage)
	}
	g.byPosition[id] = stage
	return stage
}

// trim drops the choices and the look that a stage does not rest on. Trials that share the stage
// then have the same position for it.
func (g *Graph) trim(position Position) Position {
	lineage := g.lineages[position.Label]
	irrelevant := func(choice Choice) bool { return !g.Patches[choice.Patch].Touches(lineage) }
	position.Choices = slices.DeleteFunc(slices.Clone(position.Choices), irrelevant)
	if !slices.Contains(lineage, position.Training) {
		position.Look = Look{}
	}
	return position
}

func (g *Graph) newStage(position Position) *Stage {
	t := g.Template(position.Label)
	stage := &Stage{Template: t, Name: g.nameAt(position), Position: position}
	switch {
	case t.Pinned != "":
		stage.Params = t.Values
		g.setPinnedKeys(stage)
	case position.Training == t.Label:
		stage.Whole = g.Stage(Position{Label: t.Label, Choices: position.Choices})
		stage.Params = stage.Whole.Params
		stage.Inputs = stage.Whole.Inputs
		g.setLookKeys(stage)
	default:
		stage.Params = g.patched(t, position.Choices)
		stage.Inputs = g.inputsAt(t, position)
		g.setKeys(stage)
	}
	return stage
}

// patched returns a template's values after a trial's choices.
func (g *Graph) patched(t *Template, choices []Choice) map[string]any {
	values := t.Values
	for _, choice := range choices {
		for _, edit := range g.Patches[choice.Patch].Edits {
			if edit.Label != t.Label {
				continue
			}
			if choice.Value != nil {
				edit.Value = *choice.Value
			}
			values = edit.Apply(values)
		}
	}
	return values
}

// inputsAt returns the inputs of a template's stage. They have its choices and its look.
func (g *Graph) inputsAt(t *Template, position Position) []Input {
	inputs := make([]Input, len(t.Needs))
	for i, name := range slices.Sorted(maps.Keys(t.Needs)) {
		position.Label = t.Needs[name]
		inputs[i] = Input{Name: name, Stages: []*Stage{g.Stage(position)}}
	}
	return inputs
}

func (g *Graph) nameAt(position Position) string {
	name := position.Label
	if len(position.Choices) > 0 {
		name += " [" + Describe(g.Params(position.Choices)) + "]"
	}
	if position.Training != "" {
		name += fmt.Sprintf(" at %.3g%%", 100*position.Share)
	}
	return name
}
