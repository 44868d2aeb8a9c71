package compile

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// untypedParam takes any value. It stands for the parameters of a step that this program lacks.
var untypedParam = step.Param{Type: reflect.TypeFor[any]()}

// asStored returns a value as it comes back from a stored plan, with its numbers as written.
func asStored(value any) any {
	decoder := json.NewDecoder(bytes.NewReader(plan.JSON(value)))
	decoder.UseNumber()
	var stored any
	if err := decoder.Decode(&stored); err != nil {
		panic(err) // It was encoded just now.
	}
	return stored
}

// editOf checks a setting against its step's types. It also returns the parameter, or the part of
// one, that the setting gives a value to.
func (b *builder) editOf(t *spec.Template, setting spec.Setting) (plan.Edit, step.Param, error) {
	if err := b.noteSetting(t, setting); err != nil {
		return plan.Edit{}, step.Param{}, err
	}
	param, err := b.paramOf(t, setting.Path[0])
	if err != nil {
		return plan.Edit{}, step.Param{}, err
	}
	edit := plan.Edit{Label: t.Label.Text(), Path: []string{setting.Path[0].Text()}}
	if setting.Value.Text() != "0" { // A zero leaves the other parameter in force.
		edit.Clears = param.Tag.Get("replaces")
	}

	// Follow the rest of the path to the part that is set.
	name := edit.Label + "." + edit.Path[0]
	place := filePlace{nested: !isFileOrList(param), named: param.KeysNames()}
	for _, key := range setting.Path[1:] {
		param, err = spec.Field(name, param, key)
		if err != nil {
			return plan.Edit{}, step.Param{}, err
		}
		edit.Path = append(edit.Path, key.Text())
		name += "." + key.Text()
		place = place.within(param)
	}

	edit.Value, err = b.valueOf(setting.Value, name, param, place)
	if err != nil {
		return plan.Edit{}, step.Param{}, err
	}
	edit.Merge = merges(param)
	return edit, param, nil
}

// noteSetting remembers that a parameter is set, and counts its value towards the spec's size.
// A faulty setting counts too, so that its parameter is not also reported as missing.
func (b *builder) noteSetting(t *spec.Template, setting spec.Setting) error {
	label := t.Label.Text()
	b.setParams[label] = append(b.setParams[label], setting.Path[0].Text())
	b.lastSetting[label] = setting.Value.Nearest(b.lastSetting[label])
	if b.tooLarge == nil {
		b.tooLarge = b.size.Add(setting.Value)
	}
	return b.tooLarge
}

// paramOf returns the parameter of a template's step that a key names.
func (b *builder) paramOf(t *spec.Template, key spec.Node) (step.Param, error) {
	label := t.Label.Text()
	name := key.Text()
	if t.Artifact.Given() {
		return step.Param{}, key.Errorf(
			"%s is a stored artifact, so %s cannot be set; give it uses to compute it", label, name)
	}
	definition := b.definitions[label]
	if definition == nil {
		return untypedParam, nil
	}
	param := step.FindParam(definition.Params, name)
	if param == nil {
		remedy := spec.Suggest(name, step.ParamNames(definition.Params))
		return step.Param{}, key.Errorf("%s has no parameter %q; %s", label, name, remedy)
	}
	return *param, nil
}

// valueOf returns a written value as the plan holds it. The name is for messages.
func (b *builder) valueOf(written spec.Node, name string, param step.Param, place filePlace) (any, error) {
	value, err := written.Value(name, param)
	if err != nil {
		return nil, err
	}
	if param.HoldsFiles() {
		value, err = b.files.find(value, param.Type, place)
		if err != nil {
			return nil, err
		}
	}
	return asStored(value), nil
}

// merges reports whether a mapping adds to the one before it, so that a spec can change one entry
// of what it extends.
func merges(param step.Param) bool {
	isFile := isFileOrList(param) || param.Type == reflect.PointerTo(fileType)
	return !isFile && param.Type.Kind() != reflect.Interface
}

// patchOf checks an override against every template that it applies to.
func (b *builder) patchOf(override spec.Override) (plan.Patch, error) {
	targets, err := b.targetsOf(override)
	if err != nil {
		return plan.Patch{}, err
	}
	patch := plan.Patch{Name: override.Target()}
	for _, t := range targets {
		edit, param, err := b.editOf(t, override.Setting)
		if err != nil {
			return plan.Patch{}, err
		}
		patch.Edits = append(patch.Edits, edit)
		patch.Shown = edit.Value
		if param.HoldsFiles() {
			// People know files by the names that they typed, and editOf has checked those.
			patch.Shown, _ = override.Value.Value(patch.Name, untypedParam)
		}
	}
	return patch, nil
}

// targetsOf returns the templates that an override applies to: at least one.
func (b *builder) targetsOf(override spec.Override) ([]*spec.Template, error) {
	label := override.Label.Text()
	if label != spec.EveryLabel {
		if err := b.checkLabel(override.Label, label); err != nil {
			return nil, err
		}
		return []*spec.Template{b.spec.Find(label)}, nil
	}

	name := override.Path[0].Text()
	var targets []*spec.Template
	var known []string
	for _, t := range b.spec.Templates {
		definition := b.definitions[t.Label.Text()]
		if definition == nil || t.Artifact.Given() {
			continue
		}
		known = append(known, step.ParamNames(definition.Params)...)
		if step.FindParam(definition.Params, name) != nil {
			targets = append(targets, t)
		}
	}
	if len(targets) == 0 {
		slices.Sort(known)
		remedy := spec.Suggest(name, slices.Compact(known))
		return nil, override.Label.Errorf("no step has a parameter %q; %s", name, remedy)
	}
	return targets, nil
}
