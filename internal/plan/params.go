package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// params are a stage's resolved parameters.
type params struct {
	full  json.RawMessage
	keyed json.RawMessage // without paths, and without what cannot change the result
	files []step.File
	at    spec.Node // where to report a fault of the whole
}

// gatherSettings returns each label's settings in the order that they apply.
func gatherSettings(s *spec.Spec, steps step.Registry) (map[string][]spec.Setting, error) {
	settings := map[string][]spec.Setting{}
	for _, st := range s.Steps {
		settings[st.Label.Text()] = slices.Clone(st.Settings)
	}
	var errs []error
	for _, o := range s.Overrides {
		labels, err := targets(s, steps, o)
		for _, label := range labels {
			settings[label] = append(settings[label], o.Setting)
		}
		errs = append(errs, err)
	}
	return settings, errors.Join(errs...)
}

// targets returns the labels that an override applies to.
func targets(s *spec.Spec, steps step.Registry, o spec.Override) ([]string, error) {
	label, name := o.Step.Text(), o.Path[0].Text()
	if label != "*" {
		if s.Find(label) != nil {
			return []string{label}, nil
		}
		return nil, unknownLabel(s, o.Step, label)
	}
	var labels, known []string
	for _, st := range s.Steps {
		if def := steps[st.Uses.Text()]; def != nil {
			known = append(known, step.ParamNames(def.Params)...)
			if step.FindParam(def.Params, name) != nil {
				labels = append(labels, st.Label.Text())
			}
		}
	}
	if len(labels) == 0 {
		slices.Sort(known)
		return nil, o.Step.Errorf("no step has a parameter %q; %s", name, spec.Suggest(name, slices.Compact(known)))
	}
	return labels, nil
}

// decodeObject keeps numbers as written, so that large integers survive.
func decodeObject(text []byte) (values map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return values, decoder.Decode(&values)
}

func (b *builder) resolve(st *spec.Step, def *step.Step, settings []spec.Setting) (*params, error) {
	values, err := decodeObject(def.Defaults())
	if err != nil {
		return nil, err
	}
	label, set := st.Label.Text(), map[string]bool{}
	var errs []error
	for _, setting := range settings {
		set[setting.Path[0].Text()] = true
		errs = append(errs, apply(values, label, def, setting))
	}
	p := &params{at: st.Label}
	if len(settings) > 0 {
		p.at = settings[len(settings)-1].Value
	}
	for _, param := range def.Params {
		if param.Required() && !set[param.Name] {
			errs = append(errs, st.Label.Errorf("%s.%s is not set; add it under \"with\", or pass --set %s.%s=VALUE", label, param.Name, label, param.Name))
		}
		if param.HoldsFiles() {
			found, value, err := b.files.find(values[param.Name])
			p.files, values[param.Name], errs = append(p.files, found...), value, append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	text, err := json.Marshal(values)
	if err == nil {
		p.full, err = def.Resolve(text)
	}
	if err != nil {
		return nil, p.at.Errorf("%s: %v", label, err)
	}
	p.keyed, err = rewrite(def, p.full, true, func(f step.File) any { return f.SHA256 })
	return p, err
}

// apply puts one setting into the values.
func apply(values map[string]any, label string, def *step.Step, s spec.Setting) (err error) {
	key := s.Path[0].Text()
	found := step.FindParam(def.Params, key)
	if found == nil {
		return s.Path[0].Errorf("%s has no parameter %q; %s", label, key, spec.Suggest(key, step.ParamNames(def.Params)))
	}
	if other := found.Tag.Get("replaces"); other != "" && s.Value.Text() != "0" {
		delete(values, other)
	}
	param, name := *found, label+"."+key
	for _, part := range s.Path[1:] {
		if param, err = spec.Field(name, param, part); err != nil {
			return err
		}
		inner, _ := values[key].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
			values[key] = inner
		}
		values, key, name = inner, part.Text(), name+"."+part.Text()
	}
	value, err := s.Value.Value(name, param)
	if err != nil {
		return err
	}
	// A mapping adds to the one before it, so that a spec can change one entry of what it extends.
	before, _ := values[key].(map[string]any)
	if more, ok := value.(map[string]any); ok && before != nil && param.Type.Kind() != reflect.Interface {
		maps.Copy(before, more)
	} else {
		values[key] = value
	}
	return nil
}

// rewrite returns resolved parameters with each file in another form.
func rewrite(def *step.Step, full json.RawMessage, onlyKeyed bool, form func(step.File) any) (json.RawMessage, error) {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(full, &values); err != nil {
		return nil, err
	}
	out := map[string]any{}
	for _, param := range def.Params {
		value, present := values[param.Name]
		var one step.File
		var several []step.File
		switch {
		case !present || onlyKeyed && (!param.Keyed() || slices.Contains([]string{"null", "{}", "[]"}, string(value))):
		case !param.HoldsFiles():
			out[param.Name] = value
		case json.Unmarshal(value, &several) == nil:
			list := make([]any, len(several))
			for i, f := range several {
				list[i] = form(f)
			}
			out[param.Name] = list
		case json.Unmarshal(value, &one) == nil && one.Path != "":
			out[param.Name] = form(one)
		}
	}
	return json.Marshal(out)
}

// RewriteFiles returns the stage's parameters with each of the user's files in another form.
func (s *Stage) RewriteFiles(def *step.Step, form func(step.File) any) (json.RawMessage, error) {
	return rewrite(def, s.Params, false, form)
}
