package compile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// order checks how the templates are joined, and returns them with each after its inputs. It
// returns all of them even if it finds faults.
func (b *builder) order() ([]*spec.Template, error) {
	s := sorter{builder: b}
	for _, t := range b.spec.Templates {
		s.visit(t)
	}
	return s.sorted, errors.Join(s.faults...)
}

// sorter is a depth-first search from templates to their inputs.
type sorter struct {
	*builder
	path   []*spec.Template // those being visited, each of which needs the next
	sorted []*spec.Template
	faults []error
}

func (s *sorter) visit(t *spec.Template) {
	if slices.Contains(s.sorted, t) {
		return
	}
	s.faults = append(s.faults, s.checkInputs(t))
	s.path = append(s.path, t)
	for _, link := range linksOf(t) {
		from := s.spec.Find(link.From.Text())
		start := slices.Index(s.path, from)
		switch {
		case start >= 0:
			s.faults = append(s.faults, cycleError(s.path[start:], link))
		case from != nil:
			s.visit(from)
		}
	}
	s.path = s.path[:len(s.path)-1]
	s.sorted = append(s.sorted, t)
}

// cycleError reports a link that leads from the end of a path back to its start.
func cycleError(path []*spec.Template, link spec.Link) error {
	var labels []string
	for _, t := range path {
		labels = append(labels, t.Label.Text())
	}
	labels = append(labels, link.From.Text())
	cycle := strings.Join(labels, " needs ")
	return link.From.Errorf("the steps form a cycle: %s; remove one of these inputs", cycle)
}

// linksOf returns a template's links in the order of their inputs' names.
func linksOf(t *spec.Template) []spec.Link {
	var links []spec.Link
	for _, name := range slices.Sorted(maps.Keys(t.Needs)) {
		links = append(links, t.Needs[name])
	}
	return links
}

func (b *builder) checkInputs(t *spec.Template) error {
	var faults []error
	for _, link := range linksOf(t) {
		faults = append(faults, b.checkLink(t, link))
	}
	definition := b.definitions[t.Label.Text()]
	if definition == nil || t.Artifact.Given() {
		return errors.Join(faults...)
	}
	for _, input := range definition.Inputs {
		_, isGiven := t.Needs[input.Name]
		if !isGiven && !input.Optional {
			faults = append(faults, t.Uses.Errorf(
				`%s needs the input %s; add "needs: {%s: STEP}"`, definition.Name, input.Name, input.Name))
		}
	}
	return errors.Join(faults...)
}

func (b *builder) checkLink(t *spec.Template, link spec.Link) error {
	label := t.Label.Text()
	fromLabel := link.From.Text()
	if err := b.checkLabel(link.From, fromLabel); err != nil {
		return err
	}
	definition := b.definitions[label]
	if definition == nil {
		return nil
	}

	name := link.Input.Text()
	if name == spec.InitFrom {
		if definition.Resumable && b.definitions[fromLabel] == definition {
			return nil
		}
		return link.From.Errorf(
			"%s cannot start from %s; init_from continues a training of the same step", label, fromLabel)
	}
	var known []string
	for _, input := range definition.Inputs {
		if input.Name == name {
			return b.checkKind(label, input, link)
		}
		known = append(known, input.Name)
	}
	if definition.MoreInputs {
		return nil
	}
	return link.Input.Errorf("%s has no input %q; %s", definition.Name, name, spec.Suggest(name, known))
}

// checkKind refuses a link from a step that does not make what the input takes.
func (b *builder) checkKind(label string, input step.Input, link spec.Link) error {
	fromLabel := link.From.Text()
	from := b.definitions[fromLabel]
	saysWhatItMakes := from != nil && len(from.Makes) > 0
	if input.Kind == "" || !saysWhatItMakes {
		return nil
	}
	if slices.Contains(from.Makes, input.Kind) {
		return nil
	}

	var makers []string
	for _, name := range b.Steps.Names() {
		if slices.Contains(b.Steps[name].Makes, input.Kind) {
			makers = append(makers, name)
		}
	}
	// The spec's own line is of more use than that of a recipe that it extends.
	at := link.From.Nearest(b.spec.Find(fromLabel).Uses)
	return at.Errorf("the input %s of %s must be %s, which %s (%s) does not make; use one of %s",
		input.Name, label, input.Kind, fromLabel, from.Name, strings.Join(makers, ", "))
}
