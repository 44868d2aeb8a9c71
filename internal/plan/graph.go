package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// checkGraph checks how the steps are joined, and returns them with each after its inputs.
func checkGraph(s *spec.Spec, steps step.Registry) ([]*spec.Step, error) {
	var errs []error
	for _, st := range s.Steps {
		errs = append(errs, checkInputs(s, st, steps))
	}
	for _, o := range s.Outputs {
		if s.Find(o.Step) == nil {
			errs = append(errs, unknownLabel(s, o.At, o.Step))
		}
	}
	var order, path []*spec.Step
	var visit func(st *spec.Step)
	visit = func(st *spec.Step) {
		path = append(path, st)
		for _, link := range links(st) {
			next := s.Find(link.Step.Text())
			if at := slices.Index(path, next); at >= 0 {
				circle := (&spec.Spec{Steps: append(slices.Clone(path[at:]), next)}).Labels()
				errs = append(errs, link.Step.Errorf("the steps form a cycle: %s; remove one of these inputs", strings.Join(circle, " needs ")))
			} else if next != nil && !slices.Contains(order, next) {
				visit(next)
			}
		}
		path, order = path[:len(path)-1], append(order, st)
	}
	for _, st := range s.Steps {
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

func unknownLabel(s *spec.Spec, at spec.Node, label string) error {
	return at.Errorf("the spec has no step %q; %s", label, spec.Suggest(label, s.Labels()))
}

func checkInputs(s *spec.Spec, st *spec.Step, steps step.Registry) error {
	def := steps[st.Uses.Text()]
	if def == nil {
		return st.Uses.Errorf("this program has no step %q; %s", st.Uses.Text(), spec.Suggest(st.Uses.Text(), steps.Names()))
	}
	var errs []error
	var names []string
	for _, input := range def.Inputs {
		names = append(names, input.Name)
		if _, given := st.Needs[input.Name]; !given && !input.Optional {
			errs = append(errs, st.Uses.Errorf("%s needs the input %s; add \"needs: {%s: STEP}\"", def.Name, input.Name, input.Name))
		}
	}
	for _, link := range links(st) {
		at, from := slices.Index(names, link.Input.Text()), s.Find(link.Step.Text())
		switch {
		case at < 0 && !def.MoreInputs:
			errs = append(errs, link.Input.Errorf("%s has no input %q; %s", def.Name, link.Input.Text(), spec.Suggest(link.Input.Text(), names)))
		case from == nil:
			errs = append(errs, unknownLabel(s, link.Step, link.Step.Text()))
		case at >= 0 && !serves(steps[from.Uses.Text()], def.Inputs[at].Kind):
			errs = append(errs, link.Step.Errorf("the input %s of %s must be %s, which %s (%s) does not make; use one of %s",
				names[at], st.Label.Text(), def.Inputs[at].Kind, from.Label.Text(), from.Uses.Text(), makers(steps, def.Inputs[at].Kind)))
		}
	}
	return errors.Join(errs...)
}

func serves(def *step.Step, kind string) bool {
	return def == nil || kind == "" || len(def.Makes) == 0 || slices.Contains(def.Makes, kind)
}

func makers(steps step.Registry, kind string) string {
	return strings.Join(slices.DeleteFunc(steps.Names(), func(name string) bool { return !slices.Contains(steps[name].Makes, kind) }), ", ")
}
