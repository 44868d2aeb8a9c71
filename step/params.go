package step

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// File is a parameter that names one of the user's files. Its content, not its path, is part of the key.
// A parameter of type []File also takes patterns.
type File struct {
	// Path is where a step can read it.
	Path string `json:"path,omitempty"`
	// Name is its path from the spec's folder or, if it lies outside, the last part of its path.
	Name   string `json:"name,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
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

// HoldsFiles reports whether the parameter is a File or a list of them.
func (p Param) HoldsFiles() bool {
	return p.Type == reflect.TypeFor[File]() || p.Type == reflect.TypeFor[[]File]()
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
