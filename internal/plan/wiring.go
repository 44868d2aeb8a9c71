package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// order checks how the steps are joined, and returns them with each after its inputs.
func (b *builder) order() ([]*spec.Step, error) {
	var errs []error
	var order, path []*spec.Step
	var visit func(st *spec.Step)
	visit = func(st *spec.Step) {
		errs, path = append(errs, b.checkInputs(st)), append(path, st)
		for _, link := range links(st) {
			next := b.spec.Find(link.Step.Text())
			if at := slices.Index(path, next); at >= 0 {
				circle := (&spec.Spec{Steps: append(slices.Clone(path[at:]), next)}).Labels()
				errs = append(errs, link.Step.Errorf("the steps form a cycle: %s; remove one of these inputs", strings.Join(circle, " needs ")))
			} else if next != nil && !slices.Contains(order, next) {
				visit(next)
			}
		}
		path, order = path[:len(path)-1], append(order, st)
	}
	for _, st := range b.spec.Steps {
		if !slices.Contains(order, st) {
			visit(st)
		}
	}
	return order, errors.Join(errs...)
}

func links(st *spec.Step) []spec.Link {
	var all []spec.Link
	for _, name := range slices.Sorted(maps.Keys(st.Needs)) {
		all = append(all, st.Needs[name])
	}
	return all
}

func (b *builder) checkLabel(at spec.Node, label string) error {
	if b.spec.Find(label) != nil {
		return nil
	}
	return at.Errorf("the spec has no step %q; %s", label, spec.Suggest(label, b.spec.Labels()))
}

func (b *builder) checkInputs(st *spec.Step) error {
	var errs []error
	def := b.defs[st.Label.Text()]
	for _, link := range links(st) {
		err := b.checkLabel(link.Step, link.Step.Text())
		if err == nil && def != nil {
			err = b.checkLink(st, def, link)
		}
		errs = append(errs, err)
	}
	if def == nil || st.Artifact.Given() {
		return errors.Join(errs...)
	}
	for _, input := range def.Inputs {
		if _, given := st.Needs[input.Name]; !given && !input.Optional {
			errs = append(errs, st.Uses.Errorf("%s needs the input %s; add \"needs: {%s: STEP}\"", def.Name, input.Name, input.Name))
		}
	}
	return errors.Join(errs...)
}

func (b *builder) checkLink(st *spec.Step, def *step.Step, link spec.Link) error {
	name, from := link.Input.Text(), b.defs[link.Step.Text()]
	at := slices.IndexFunc(def.Inputs, func(input step.Input) bool { return input.Name == name })
	switch {
	case name == spec.InitFrom && (!def.Resumable || from != def):
		return link.Step.Errorf("%s cannot start from %s; init_from continues a training of the same step", st.Label.Text(), link.Step.Text())
	case name == spec.InitFrom || at < 0 && def.MoreInputs:
		return nil
	case at < 0:
		var names []string
		for _, input := range def.Inputs {
			names = append(names, input.Name)
		}
		return link.Input.Errorf("%s has no input %q; %s", def.Name, name, spec.Suggest(name, names))
	}
	kind := def.Inputs[at].Kind
	if from == nil || kind == "" || len(from.Makes) == 0 || slices.Contains(from.Makes, kind) {
		return nil
	}
	makers := slices.DeleteFunc(b.Steps.Names(), func(name string) bool { return !slices.Contains(b.Steps[name].Makes, kind) })
	// The spec's own line is more use than that of a recipe that it extends.
	return link.Step.Nearest(b.spec.Find(link.Step.Text()).Uses).Errorf("the input %s of %s must be %s, which %s (%s) does not make; use one of %s",
		name, st.Label.Text(), kind, link.Step.Text(), from.Name, strings.Join(makers, ", "))
}
