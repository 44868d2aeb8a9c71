package compile

import (
	"encoding/json"
	"maps"
	"path/filepath"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// Resolved returns a trial as a spec that stands alone, with every parameter written out and with
// absolute paths. It takes the trial's stages by label, and leaves out the labels that have none.
func Resolved(p *plan.Plan, stages map[string]*plan.Stage, steps step.Registry) ([]byte, error) {
	resolved := spec.Resolved{Name: p.Name, Outputs: map[string]string{}}
	for _, t := range p.Templates {
		if stage, ok := stages[t.Label]; ok {
			resolved.Templates = append(resolved.Templates, resolve(t, stage, steps[t.Step]))
		}
	}
	for _, output := range p.Outputs {
		if _, ok := stages[output.Label]; ok {
			resolved.Outputs[output.Name] = output.Label + "/" + output.File
		}
	}
	return resolved.YAML()
}

// resolve returns a template with the parameters of its stage. The definition may be nil.
func resolve(t *plan.Template, stage *plan.Stage, definition *step.Step) spec.ResolvedTemplate {
	resolved := spec.ResolvedTemplate{
		Label:   t.Label,
		Needs:   t.Needs,
		Retries: t.Retries,
		Timeout: t.Timeout,
	}
	if t.Foreign() {
		resolved.Queue = t.Queue
		resolved.Version = t.Version
	}
	if t.Pinned != "" {
		resolved.Artifact = t.Pinned
		return resolved
	}

	// This is a deep copy. It is nil if the plan was stored and the step has no parameters.
	params, _ := asStored(stage.Params).(map[string]any)
	resolved.Uses = t.Step
	resolved.With = t.MapFiles(params, fileInSpec)
	if definition != nil {
		dropUnset(resolved.With, definition)
	}
	return resolved
}

// fileInSpec returns a file as a spec names it. An absolute path alone would lose the folders in
// its name.
func fileInSpec(file step.File, named bool) any {
	if named && file.Name != filepath.Base(file.Path) {
		return map[string]any{"path": file.Path, "name": file.Name}
	}
	return file.Path
}

// dropUnset removes the values that are not set, and those that another parameter has replaced.
func dropUnset(values map[string]any, definition *step.Step) {
	defaults := defaultsOf(definition)
	maps.DeleteFunc(values, func(name string, value any) bool {
		param := step.FindParam(definition.Params, name)
		if param == nil {
			return true
		}
		if value == nil {
			return isFileOrList(*param) || defaults[name] == nil
		}
		rival := values[param.Tag.Get("replaces")]
		rivalIsSet := rival != nil && !isZero(rival)
		return isZero(value) && rivalIsSet
	})
	for name, value := range values {
		dropNullEntries(value, defaults[name])
	}
}

func isZero(value any) bool { return value == json.Number("0") }

// dropNullEntries leaves to the default those entries of a mapping that are null in both. Written
// out, a null would be read back as an empty list or mapping.
func dropNullEntries(value, defaultValue any) {
	entries, _ := value.(map[string]any)
	defaultEntries, _ := defaultValue.(map[string]any)
	for key, defaultEntry := range defaultEntries {
		if defaultEntry == nil && entries[key] == nil {
			delete(entries, key)
		}
	}
}
