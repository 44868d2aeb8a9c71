package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/step"
)

// nestedMark is the one key of the object that holds a nestedFile. The mark is needed because a
// plan has no types, and a step's own struct may have the same fields as a file.
const nestedMark = "\x00file"

// nestedFile is a file within one of a template's NestedFiles.
type nestedFile struct {
	File  step.File `json:"file"`
	Named bool      `json:"named,omitempty"`
}

// NestedFile returns a file as a plan holds it within one of a template's NestedFiles. It is told
// whether the file's name is part of the key.
func NestedFile(file step.File, named bool) any {
	return map[string]any{nestedMark: nestedFile{File: file, Named: named}}
}

// FileForm gives a file another form. It is told whether the file's name is part of the key.
type FileForm func(file step.File, named bool) any

// UserFiles returns the user's files that the wanted templates can read in any trial, each once.
func (p *Plan) UserFiles(wanted func(*Template) bool) []step.File {
	var files []step.File
	seen := map[step.File]bool{}
	collect := func(file step.File, _ bool) any {
		if !seen[file] {
			seen[file] = true
			files = append(files, file)
		}
		return nil
	}
	for _, t := range p.Templates {
		if wanted(t) {
			t.MapFiles(t.Values, collect)
		}
	}
	for _, patch := range p.Patches {
		for _, edit := range patch.Edits {
			t := p.Template(edit.Label)
			if wanted(t) {
				t.MapFiles(map[string]any{edit.Path[0]: edit.Value}, collect)
			}
		}
	}
	return files
}

// MapFiles returns a copy of some of the template's parameters with each file in another form.
func (t *Template) MapFiles(values map[string]any, form FileForm) map[string]any {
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

func mapFileOrList(value any, named bool, form FileForm) any {
	if list, ok := value.([]any); ok {
		mapped := make([]any, len(list))
		for i, item := range list {
			mapped[i] = mapFileOrList(item, named, form)
		}
		return mapped
	}
	var file step.File
	err := json.Unmarshal(JSON(value), &file)
	if err != nil || file.SHA256 == "" {
		return nil // The file is optional, and was left out.
	}
	return form(file, named)
}

func mapNestedFiles(value any, form FileForm) any {
	switch value := value.(type) {
	case []any:
		mapped := make([]any, len(value))
		for i, item := range value {
			mapped[i] = mapNestedFiles(item, form)
		}
		return mapped
	case map[string]any:
		if nested, ok := asNestedFile(value); ok {
			return form(nested.File, nested.Named)
		}
		mapped := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			mapped[key] = mapNestedFiles(value[key], form)
		}
		return mapped
	}
	return value
}

func asNestedFile(mapping map[string]any) (nestedFile, bool) {
	var nested nestedFile
	err := json.Unmarshal(JSON(mapping[nestedMark]), &nested)
	return nested, err == nil && nested.File.SHA256 != ""
}
