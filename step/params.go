package step

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Param describes one parameter.
type Param struct {
	Name string
	Type reflect.Type
	Tag  reflect.StructTag
}

var fileType = reflect.TypeFor[File]()

// ParamsOf returns the parameters of a struct type, with those of its embedded structs.
// It panics if the struct embeds a [File].
func ParamsOf(t reflect.Type) []Param {
	var params []Param
	for _, field := range reflect.VisibleFields(t) {
		isFile := field.Type == fileType || field.Type == reflect.PointerTo(fileType)
		if field.Anonymous && isFile {
			panic(fmt.Sprintf("%v embeds step.File, which a spec then cannot name; give the field a name", t))
		}
		if field.Anonymous || !field.IsExported() {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || field.Tag.Get("param") == "-" {
			continue
		}
		params = append(params, Param{Name: cmp.Or(name, field.Name), Type: field.Type, Tag: field.Tag})
	}
	return params
}

// FindParam returns the parameter of a name, or nil.
func FindParam(params []Param, name string) *Param {
	for i := range params {
		if params[i].Name == name {
			return &params[i]
		}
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

// KeysNames reports whether the names of the parameter's files are part of the key, besides their
// content.
func (p Param) KeysNames() bool { return p.Tag.Get("key") == "names" }

// HoldsFiles reports whether the parameter is a File, or has one at any depth.
func (p Param) HoldsFiles() bool { return holdsFiles(p.Type, nil) }

// holdsFiles is told the types that enclose t, since a type may contain itself.
func holdsFiles(t reflect.Type, enclosing []reflect.Type) bool {
	if t == fileType {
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
		for _, field := range ParamsOf(t) {
			if holdsFiles(field.Type, enclosing) {
				return true
			}
		}
	}
	return false
}

// Choices returns the values that a string may have, or none if it may have any.
func (p Param) Choices() []string { return strings.Fields(p.Tag.Get("oneof")) }

// bounds are the tags that limit a number.
var bounds = []struct {
	tag, wording string
	holds        func(value, limit float64) bool
}{
	{tag: "min", wording: "at least", holds: func(value, limit float64) bool { return value >= limit }},
	{tag: "max", wording: "at most", holds: func(value, limit float64) bool { return value <= limit }},
	{tag: "above", wording: "above", holds: func(value, limit float64) bool { return value > limit }},
	{tag: "below", wording: "below", holds: func(value, limit float64) bool { return value < limit }},
}

// CheckBounds refuses a number outside the parameter's range.
func (p Param) CheckBounds(value float64) error {
	for _, bound := range bounds {
		text := p.Tag.Get(bound.tag)
		limit, err := strconv.ParseFloat(text, 64)
		if err != nil {
			continue // the parameter has no such bound
		}
		if !bound.holds(value, limit) {
			return fmt.Errorf("must be %s %s", bound.wording, text)
		}
	}
	return nil
}
