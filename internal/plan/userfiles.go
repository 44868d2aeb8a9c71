package plan

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/step"
)

// nestedMark is the one key of the object that holds a nestedFile. A plan has no types, and a step's own
// struct may have the same fields as a file.
const nestedMark = "\x00file"

// nestedFile is a file within one of a template's NestedFiles.
type nestedFile struct {
	File  step.File `json:"file"`
	Named bool      `json:"named,omitempty"`
}

// fileForm gives a file another form. It is told whether the file's name is part of the key.
type fileForm func(f step.File, named bool) any

// isFileOrList reports whether a parameter belongs in a template's Files.
func isFileOrList(p step.Param) bool {
	return p.Type == fileType || p.Type == reflect.SliceOf(fileType)
}

// UserFiles returns the user's files that some steps can read in any trial.
func (p *Plan) UserFiles(wanted func(*Template) bool) (files []step.File) {
	seen := map[step.File]bool{}
	collect := func(f step.File, _ bool) any {
		if !seen[f] {
			files = append(files, f)
		}
		seen[f] = true
		return nil
	}
	for _, t := range p.Steps {
		if wanted(t) {
			t.mapFiles(t.Values, collect)
		}
	}
	for _, patch := range p.Patches {
		for _, e := range patch.Edits {
			if t := p.Template(e.Label); wanted(t) {
				t.mapFiles(map[string]any{e.Path[0]: e.Value}, collect)
			}
		}
	}
	return files
}

// mapFiles returns a copy of some parameters with each file in another form.
func (t *Template) mapFiles(values map[string]any, form fileForm) map[string]any {
	values = maps.Clone(values)
	for _, name := range slices.Sorted(maps.Keys(t.Files)) {
		if value, ok := values[name]; ok {
			values[name] = mapFileOrList(value, t.Files[name], form)
		}
	}
	for _, name := range t.NestedFiles {
		if value, ok := values[name]; ok {
			values[name] = mapNestedFiles(value, form)
		}
	}
	return values
}

func mapFileOrList(value any, named bool, form fileForm) any {
	if list, ok := value.([]any); ok {
		out := make([]any, len(list))
		for i, item := range list {
			out[i] = mapFileOrList(item, named, form)
		}
		return out
	}
	var f step.File
	if json.Unmarshal(text(value), &f) != nil || f.SHA256 == "" {
		return nil
	}
	return form(f, named)
}

func mapNestedFiles(value any, form fileForm) any {
	switch value := value.(type) {
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapNestedFiles(item, form)
		}
		return out
	case map[string]any:
		var nested nestedFile
		if json.Unmarshal(text(value[nestedMark]), &nested) == nil && nested.File.SHA256 != "" {
			return form(nested.File, nested.Named)
		}
		out := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			out[key] = mapNestedFiles(value[key], form)
		}
		return out
	}
	return value
}
