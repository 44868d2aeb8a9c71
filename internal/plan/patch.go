package plan

import (
	"maps"
	"slices"
	"strings"
)

// Patch gives one swept parameter one value.
type Patch struct {
	// Name is the parameter as the spec writes it, such as encoder.latent or *.seed.
	Name string `json:"name"`
	// Shown is the value as people see it. For a file that is the name as it was typed.
	Shown any `json:"shown"`
	// Edits has one edit for each template that the name stands for.
	Edits []Edit `json:"edits"`
}

// Touches reports whether the patch sets a parameter of any of some templates.
func (p Patch) Touches(labels []string) bool {
	return slices.ContainsFunc(p.Edits, func(e Edit) bool { return slices.Contains(labels, e.Label) })
}

// Edit sets a parameter of one template, or a part of one.
type Edit struct {
	Label string `json:"label"`
	// Path is the parameter's name, and then the keys that lead to the part.
	Path  []string `json:"path"`
	Value any      `json:"value"`
	// Clears names another parameter, which this one replaces.
	Clears string `json:"clears,omitempty"`
	// Merge says that a mapping adds to the one that is there.
	Merge bool `json:"merge,omitempty"`
}

// Apply returns a template's values after the edit, and leaves the given ones as they are.
func (e Edit) Apply(values map[string]any) map[string]any {
	edited := e.setAt(values, e.Path)
	if e.Clears != "" {
		edited[e.Clears] = 0
	}
	return edited
}

// setAt returns a copy of a mapping with the edit's value at a path within it.
func (e Edit) setAt(mapping map[string]any, path []string) map[string]any {
	edited := map[string]any{}
	maps.Copy(edited, mapping)

	key := path[0]
	before, _ := mapping[key].(map[string]any)
	added, isMapping := e.Value.(map[string]any)
	bothAreMappings := isMapping && before != nil
	switch {
	case len(path) > 1:
		edited[key] = e.setAt(before, path[1:])
	case e.Merge && bothAreMappings:
		merged := maps.Clone(before)
		maps.Copy(merged, added)
		edited[key] = merged
	default:
		edited[key] = e.Value
	}
	return edited
}

// Choice is a patch as one trial has it.
type Choice struct {
	// Patch is an index into the plan's patches.
	Patch int `json:"patch"`
	// Value replaces the patch's own, if a search has drawn one from a range.
	Value *float64 `json:"value,omitempty"`
}

func choicesOf(patches []int) []Choice {
	choices := make([]Choice, len(patches))
	for i, patch := range patches {
		choices[i].Patch = patch
	}
	return choices
}

// Params returns the swept values of some choices, by name.
func (p *Plan) Params(choices []Choice) map[string]any {
	params := map[string]any{}
	for _, choice := range choices {
		patch := p.Patches[choice.Patch]
		if choice.Value != nil {
			params[patch.Name] = *choice.Value
		} else {
			params[patch.Name] = patch.Shown
		}
	}
	return params
}

// Show returns a parameter's value as a user would type it.
func Show(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(JSON(value))
}

// Describe returns parameters as NAME=VALUE, in the order of their names.
func Describe(params map[string]any) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		parts = append(parts, name+"="+Show(params[name]))
	}
	return strings.Join(parts, " ")
}
