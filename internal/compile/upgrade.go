package compile

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/step"
)

// Upgraded returns a stored plan as this build would make it from the same spec: in the present
// format, and with the versions and defaults of its steps. It reports whether that is another
// plan, and leaves p as it is.
//
// Pinned artifacts stay, and so do the versions of steps on a foreign queue. A plan of the first
// format does not say which values were defaults, so it keeps them all, and gains only those of
// new parameters.
func Upgraded(p *plan.Plan, steps step.Registry) (*plan.Plan, bool) {
	upgraded := *p
	upgraded.Format = plan.Format
	upgraded.Templates = make([]*plan.Template, len(p.Templates))
	for i, stored := range p.Templates {
		t := *stored
		upgradeTemplate(&t, steps[t.Step], p.Format)
		upgraded.Templates[i] = &t
	}
	if upgraded.Digest() == p.Digest() {
		return p, false
	}
	return &upgraded, true
}

// upgradeTemplate takes this build's definition of the step, which may be nil, and the format of
// the template's plan. It replaces the template's maps and lists, and changes none in place.
func upgradeTemplate(t *plan.Template, definition *step.Step, format int) {
	if t.Pinned != "" {
		return
	}
	if describes(definition, t) {
		if format == plan.FirstFormat {
			t.Given = knownNames(t.Values, definition)
		}
		describeStep(t, definition)
		t.Values = withDefaults(t.Values, t.Given, definition)
		return
	}

	// The template may have been planned with a definition that only its worker has now. Its empty
	// values were then mostly defaults, so they stay out of its key.
	hadDefinition := definition != nil || !t.Foreign()
	if format == plan.FirstFormat && hadDefinition {
		t.Unset = map[string][]string{}
		for name := range t.Values {
			t.Unset[name] = plan.EmptyValues
		}
	}
}

// describes reports whether a definition is that of the step that will compute a template.
func describes(definition *step.Step, t *plan.Template) bool {
	if definition == nil {
		return false
	}
	return !t.Foreign() || definition.Version == t.Version
}

// knownNames returns the names of those values that are still parameters of the step.
func knownNames(values map[string]any, definition *step.Step) []string {
	isUnknown := func(name string) bool { return step.FindParam(definition.Params, name) == nil }
	names := slices.Sorted(maps.Keys(values))
	return slices.DeleteFunc(names, isUnknown)
}

// withDefaults lays the given values over the step's defaults, as a spec's settings are.
func withDefaults(values map[string]any, given []string, definition *step.Step) map[string]any {
	merged := defaultsOf(definition)
	for _, name := range given {
		param := step.FindParam(definition.Params, name)
		edit := plan.Edit{
			Path:  []string{name},
			Value: values[name],
			Merge: param != nil && merges(*param),
		}
		merged = edit.Apply(merged)
	}
	return merged
}
