package plan

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/step"
)

// Upgraded returns a stored plan as this build would make it from the same spec: in the present format, and with
// the versions and defaults of its steps. It reports whether that is another plan, and leaves p as it is.
//
// Pinned artifacts stay, and so do the versions of steps on a foreign queue. A plan of the first format does not
// say which values were defaults, so it keeps them all, and gains only those of new parameters.
func (p *Plan) Upgraded(steps step.Registry) (*Plan, bool) {
	upgraded := *p
	upgraded.Format = Format
	upgraded.Steps = make([]*Template, len(p.Steps))
	for i, t := range p.Steps {
		upgraded.Steps[i] = t.upgraded(steps[t.Step], p.Format)
	}
	if upgraded.Digest() == p.Digest() {
		return p, false
	}
	return &upgraded, true
}

// upgraded takes this build's definition of the step, if it has one, and the format of the template's plan.
func (t *Template) upgraded(def *step.Step, format int) *Template {
	out := *t
	switch {
	case t.Pinned != "":
	case def != nil && (!t.Foreign() || def.Version == t.Version):
		if format == firstFormat {
			out.Given = knownNames(t.Values, def)
		}
		out.describe(def)
		out.Values = withDefaults(t.Values, out.Given, def)
	case format == firstFormat && (def != nil || !t.Foreign()):
		// It was planned with a definition that only its worker has now. Its empty values were mostly defaults.
		out.Unset = map[string][]string{}
		for name := range t.Values {
			out.Unset[name] = emptyValues
		}
	}
	return &out
}

// knownNames returns the names of those values that are still parameters of the step.
func knownNames(values map[string]any, def *step.Step) []string {
	names := slices.Sorted(maps.Keys(values))
	return slices.DeleteFunc(names, func(name string) bool { return step.FindParam(def.Params, name) == nil })
}

// withDefaults lays the given values over the step's defaults, as a spec's settings are.
func withDefaults(values map[string]any, given []string, def *step.Step) map[string]any {
	out := defaultsOf(def)
	for _, name := range given {
		param := step.FindParam(def.Params, name)
		e := Edit{Path: []string{name}, Value: values[name], Merge: param != nil && merges(*param)}
		out = e.apply(out, e.Path)
	}
	return out
}
