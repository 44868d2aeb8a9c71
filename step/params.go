package step

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// File is a parameter that names one of the user's files. Its content, not its path, is part of the key.
// It may lie at any depth in structs, lists, maps and pointers. A []File also takes patterns.
type File struct {
	// Path is where a step can read it.
	Path string `json:"path,omitempty"`
	// Name is its path from the spec's folder or, if it lies outside, the last part of its path.
	Name   string `json:"name,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// fileJSON is a File whose names keep all their bytes.
type fileJSON struct {
	Path   RawPath `json:"path,omitempty"`
	Name   RawPath `json:"name,omitempty"`
	SHA256 string  `json:"sha256,omitempty"`
}

// MarshalJSON writes the path and the name as a [RawPath].
func (f File) MarshalJSON() ([]byte, error) {
	return json.Marshal(fileJSON{RawPath(f.Path), RawPath(f.Name), f.SHA256})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (f *File) UnmarshalJSON(text []byte) error {
	var read fileJSON
	if err := json.Unmarshal(text, &read); err != nil {
		return err
	}
	*f = File{Path: string(read.Path), Name: string(read.Name), SHA256: read.SHA256}
	return nil
}

// Paths returns the path of each file.
func Paths(files []File) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

// Param describes one parameter.
type Param struct {
	Name string
	Type reflect.Type
	Tag  reflect.StructTag
}

// ParamsOf returns the parameters of a struct type.
func ParamsOf(t reflect.Type) []Param {
	var params []Param
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous && (field.Type == reflect.TypeFor[File]() || field.Type == reflect.TypeFor[*File]()) {
			panic(fmt.Sprintf("%v embeds step.File, which a spec then cannot name; give the field a name", t))
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			name = field.Name
		}
		if field.IsExported() && !field.Anonymous && name != "-" && field.Tag.Get("param") != "-" {
			params = append(params, Param{name, field.Type, field.Tag})
		}
	}
	return params
}

// FindParam returns the parameter of a name, or nil.
func FindParam(params []Param, name string) *Param {
	if i := slices.IndexFunc(params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &params[i]
	}
	return nil
}

// ParamNames returns the name of each parameter.
func ParamNames(params []Param) []string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	return names
}

// Required reports whether a spec must set the parameter.
func (p Param) Required() bool { return p.Tag.Get("required") == "true" }

// Keyed reports whether the parameter is part of the key.
func (p Param) Keyed() bool { return p.Tag.Get("key") != "-" }

// KeysNames reports whether the names of the parameter's files are part of the key, besides their content.
func (p Param) KeysNames() bool { return p.Tag.Get("key") == "names" }

// HoldsFiles reports whether the parameter is a File, or has one at any depth.
func (p Param) HoldsFiles() bool { return holdsFiles(p.Type, nil) }

// holdsFiles is told the types that enclose t, since a type may contain itself.
func holdsFiles(t reflect.Type, enclosing []reflect.Type) bool {
	if t == reflect.TypeFor[File]() {
		return true
	}
	if slices.Contains(enclosing, t) {
		return false
	}
	enclosing = append(enclosing, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsFiles(t.Elem(), enclosing)
	case reflect.Struct:
		return slices.ContainsFunc(ParamsOf(t), func(field Param) bool { return holdsFiles(field.Type, enclosing) })
	}
	return false
}

// Choices returns the values that a string may have, or none if it may have any.
func (p Param) Choices() []string { return strings.Fields(p.Tag.Get("oneof")) }

// CheckBounds refuses a number outside the parameter's range.
func (p Param) CheckBounds(value float64) error {
	for _, bound := range []struct {
		tag, wording string
		holds        func(limit float64) bool
	}{
		{"min", "at least", func(limit float64) bool { return value >= limit }},
		{"max", "at most", func(limit float64) bool { return value <= limit }},
		{"above", "above", func(limit float64) bool { return value > limit }},
		{"below", "below", func(limit float64) bool { return value < limit }},
	} {
		text := p.Tag.Get(bound.tag)
		if limit, err := strconv.ParseFloat(text, 64); err == nil && !bound.holds(limit) {
			return fmt.Errorf("must be %s %s", bound.wording, text)
		}
	}
	return nil
}
