package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// plain returns a value as it comes back from a stored plan, with its numbers as written.
func plain(value any) (out any) {
	decoder := json.NewDecoder(bytes.NewReader(text(value)))
	decoder.UseNumber()
	if err := decoder.Decode(&out); err != nil {
		panic(err) // it was just encoded
	}
	return out
}

// edit checks a setting against its step's types. It returns the parameter too.
func (b *builder) edit(st *spec.Step, s spec.Setting) (e Edit, param step.Param, err error) {
	label, key := st.Label.Text(), s.Path[0].Text()
	e, param = Edit{Label: label, Path: []string{key}}, step.Param{Type: reflect.TypeFor[any]()}
	b.set[label], b.last[label] = append(b.set[label], key), s.Value.Nearest(b.last[label])
	if b.tooLarge == nil {
		b.tooLarge = b.size.Add(s.Value)
	}
	if b.tooLarge != nil {
		return e, param, b.tooLarge
	}
	if st.Artifact.Given() {
		return e, param, s.Path[0].Errorf("%s is a stored artifact, so %s cannot be set; give it uses to compute it", label, key)
	}
	if def := b.defs[label]; def != nil {
		found := step.FindParam(def.Params, key)
		if found == nil {
			return e, param, s.Path[0].Errorf("%s has no parameter %q; %s", label, key, spec.Suggest(key, step.ParamNames(def.Params)))
		}
		if param = *found; s.Value.Text() != "0" {
			e.Clears = param.Tag.Get("replaces")
		}
	}
	name := label + "." + key
	place := filePlace{nested: !isFileOrList(param), named: param.KeysNames()}
	for _, part := range s.Path[1:] {
		if param, err = spec.Field(name, param, part); err != nil {
			return e, param, err
		}
		e.Path, name = append(e.Path, part.Text()), name+"."+part.Text()
		place.named = place.named || param.KeysNames()
	}
	e.Value, err = s.Value.Value(name, param)
	if err == nil && param.HoldsFiles() {
		e.Value, err = b.files.find(e.Value, param.Type, place)
	}
	if err != nil {
		return e, param, err
	}
	e.Value = plain(e.Value)
	e.Merge = merges(param)
	return e, param, nil
}

// merges reports whether a mapping adds to the one before it, so that a spec can change one entry of what it extends.
func merges(p step.Param) bool {
	isFile := isFileOrList(p) || p.Type == reflect.PointerTo(fileType)
	return !isFile && p.Type.Kind() != reflect.Interface
}

// patch checks an override against every step that it applies to.
func (b *builder) patch(o spec.Override) (Patch, error) {
	p := Patch{Name: o.Target()}
	targets, err := b.targets(o)
	for _, st := range targets {
		e, param, editErr := b.edit(st, o.Setting)
		if editErr != nil {
			return p, editErr
		}
		if p.Edits, p.Shown = append(p.Edits, e), e.Value; param.HoldsFiles() {
			p.Shown, _ = o.Value.Value(p.Name, step.Param{Type: reflect.TypeFor[any]()}) // as typed; it has been read as file names already
		}
	}
	return p, err
}

func (b *builder) targets(o spec.Override) ([]*spec.Step, error) {
	label, name := o.Step.Text(), o.Path[0].Text()
	if label != "*" {
		if err := b.checkLabel(o.Step, label); err != nil {
			return nil, err
		}
		return []*spec.Step{b.spec.Find(label)}, nil
	}
	var targets []*spec.Step
	var known []string
	for _, st := range b.spec.Steps {
		if def := b.defs[st.Label.Text()]; def != nil && !st.Artifact.Given() {
			if known = append(known, step.ParamNames(def.Params)...); step.FindParam(def.Params, name) != nil {
				targets = append(targets, st)
			}
		}
	}
	if len(targets) == 0 {
		slices.Sort(known)
		return nil, o.Step.Errorf("no step has a parameter %q; %s", name, spec.Suggest(name, slices.Compact(known)))
	}
	return targets, nil
}

// addPoint adds the patches of a point to the plan, and returns their numbers.
func (b *builder) addPoint(point spec.Point) (numbers []int, err error) {
	for _, o := range point {
		patch, patchErr := b.patch(o)
		numbers, b.plan.Patches, err = append(numbers, len(b.plan.Patches)), append(b.plan.Patches, patch), errors.Join(err, patchErr)
	}
	return numbers, err
}

// addAxis stops at the first bad point: the rest mostly repeat its fault.
func (b *builder) addAxis(axis spec.Axis) (points [][]int, err error) {
	for _, point := range axis {
		numbers, err := b.addPoint(point)
		if err != nil {
			return nil, err
		}
		points = append(points, numbers)
	}
	return points, nil
}
