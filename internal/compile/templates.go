package compile

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// addTemplates adds the spec's templates to the plan, each after its inputs.
func (b *builder) addTemplates(ctx context.Context) error {
	var faults []error
	for _, written := range b.spec.Templates {
		b.lastSetting[written.Label.Text()] = written.Label
		if written.Artifact.Given() {
			faults = append(faults, b.findArtifact(ctx, written))
		} else {
			faults = append(faults, b.findStep(written))
		}
	}
	ordered, err := b.order()
	if err != nil {
		faults = append(faults, err)
	}
	for _, written := range ordered {
		b.plan.Templates = append(b.plan.Templates, b.newTemplate(written))
		faults = append(faults, b.applySettings(written))
	}
	return errors.Join(faults...)
}

func (b *builder) findArtifact(ctx context.Context, written *spec.Template) error {
	artifact, err := b.Store.Names.Find(ctx, written.Artifact.Text())
	if err != nil {
		return written.Artifact.Errorf("%v", err)
	}
	lineage, err := b.Store.Artifacts.Lineage(ctx, artifact.Address)
	if err != nil {
		return written.Artifact.Errorf("%v", err)
	}
	label := written.Label.Text()
	b.pinned[label] = lineage
	b.definitions[label] = b.Steps[artifact.Step]
	return nil
}

func (b *builder) findStep(written *spec.Template) error {
	name := written.Uses.Text()
	definition := b.Steps[name]
	if definition == nil && !plan.ForeignQueue(written.Queue) {
		remedy := spec.Suggest(name, b.Steps.Names())
		return written.Uses.Errorf("this program has no step %q; %s", name, remedy)
	}
	b.definitions[written.Label.Text()] = definition
	return nil
}

// newTemplate returns a template with its step's defaults, before the spec's settings.
func (b *builder) newTemplate(written *spec.Template) *plan.Template {
	label := written.Label.Text()
	definition := b.definitions[label]
	t := &plan.Template{
		Label:   label,
		Step:    written.Uses.Text(),
		Version: written.Version,
		Values:  map[string]any{},
		Needs:   map[string]string{},
		Files:   map[string]bool{},
		Queue:   b.queueOf(written, definition),
		Retries: written.Retries,
		Timeout: written.Timeout,
	}
	for name, link := range written.Needs {
		t.Needs[name] = link.From.Text()
	}

	lineage := b.pinned[label]
	switch {
	case len(lineage) > 0:
		artifact := lineage[len(lineage)-1]
		t.Step = artifact.Step
		t.Version = artifact.Version
		t.Pinned = artifact.Address
		t.PinnedKey = artifact.Key
	case definition != nil:
		describeStep(t, definition)
		t.Values = defaultsOf(definition)
	}
	return t
}

func (b *builder) queueOf(written *spec.Template, definition *step.Step) string {
	isAccelerated := definition != nil && definition.Accelerated
	switch {
	case written.Queue != "":
		return written.Queue
	case b.GPU && isAccelerated:
		return plan.GPUQueue
	}
	return plan.CPUQueue
}

// describeStep notes in a template all of a step's definition that keys depend on, so that they
// follow from the plan alone.
func describeStep(t *plan.Template, definition *step.Step) {
	t.Version = definition.Version
	t.Unkeyed = nil
	t.NestedFiles = nil
	t.Files = map[string]bool{}
	t.Unset = map[string][]string{}

	defaults := defaultsOf(definition)
	for _, param := range definition.Params {
		if !param.Keyed() {
			t.Unkeyed = append(t.Unkeyed, param.Name)
		}
		if isFileOrList(param) {
			t.Files[param.Name] = param.KeysNames()
		} else if param.HoldsFiles() {
			t.NestedFiles = append(t.NestedFiles, param.Name)
		}
		if unset := unsetValues(param, defaults[param.Name]); unset != nil {
			t.Unset[param.Name] = unset
		}
	}
}

func defaultsOf(definition *step.Step) map[string]any {
	return asStored(definition.Defaults()).(map[string]any)
}

// unsetValues returns the empty values of a parameter that cannot give another result than no
// value. Leaving them out of keys lets a step gain a parameter and keep its keys.
func unsetValues(param step.Param, defaultValue any) []string {
	defaultJSON := string(plan.JSON(defaultValue))
	if !slices.Contains(plan.EmptyValues, defaultJSON) {
		return nil
	}
	// These types show a step whether they hold nothing, or something empty.
	kind := param.Type.Kind()
	if kind == reflect.Pointer || kind == reflect.Interface {
		return []string{defaultJSON}
	}
	return plan.EmptyValues
}

func (b *builder) applySettings(written *spec.Template) error {
	var faults []error
	for _, setting := range written.Settings {
		edit, _, err := b.editOf(written, setting)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		b.apply(edit)
	}
	return errors.Join(faults...)
}

// apply makes an edit that holds in every trial.
func (b *builder) apply(edit plan.Edit) {
	t := b.plan.Template(edit.Label)
	t.Values = edit.Apply(t.Values)

	t.Given = append(t.Given, edit.Path[0])
	if edit.Clears != "" {
		t.Given = append(t.Given, edit.Clears)
	}
	slices.Sort(t.Given)
	t.Given = slices.Compact(t.Given)
}

// checkRequired refuses a template with a required parameter that nothing sets.
func (b *builder) checkRequired() error {
	var faults []error
	for _, written := range b.spec.Templates {
		label := written.Label.Text()
		definition := b.definitions[label]
		if definition == nil || written.Artifact.Given() {
			continue
		}
		for _, param := range definition.Params {
			if param.Required() && !slices.Contains(b.setParams[label], param.Name) {
				name := label + "." + param.Name
				faults = append(faults, written.Label.Errorf(
					`%s is not set; add it under "with", or pass --set %s=VALUE`, name, name))
			}
		}
	}
	return errors.Join(faults...)
}
