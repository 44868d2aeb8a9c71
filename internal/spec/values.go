package spec

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

var fileType = reflect.TypeFor[step.File]()

// Value converts YAML to a parameter's type. The result holds maps, lists, strings, numbers and
// booleans, and a FileName for each file. The name is for messages.
func (n Node) Value(name string, p step.Param) (any, error) {
	name = shorten(name) // The name of each value within repeats it.
	if p.Type == fileType {
		return n.asFile(name, p)
	}
	switch p.Type.Kind() {
	case reflect.Interface:
		return n.asWritten(name, p)
	case reflect.Pointer:
		if n.isNull() {
			return nil, nil
		}
		p.Type = p.Type.Elem()
		return n.Value(name, p)
	case reflect.Array:
		if len(n.items()) != p.Type.Len() {
			return nil, n.Errorf("%s must be a list of %d values", name, p.Type.Len())
		}
		return n.asList(name, p)
	case reflect.Slice:
		return n.asList(name, p)
	case reflect.Map, reflect.Struct:
		return n.asMapping(name, p)
	case reflect.String:
		return n.asText(name, p)
	case reflect.Bool:
		return n.asBool(name)
	}
	return n.asNumber(name, p)
}

func (n Node) mustBe(name, wanted string) error {
	return n.Errorf("%s must be %s, not %s", name, wanted, n.describe())
}

func (n Node) isScalar() bool { return n.yaml.Kind == yaml.ScalarNode && !n.isNull() }

// asText takes any scalar as it was typed, so that a name such as 007 or no stays what it is.
func (n Node) asText(name string, p step.Param) (any, error) {
	if !n.isScalar() {
		return nil, n.mustBe(name, "text")
	}
	text := n.Text()
	if !utf8.ValidString(text) {
		return nil, n.mustBe(name, "text in UTF-8")
	}
	choices := p.Choices()
	if len(choices) > 0 && !slices.Contains(choices, text) {
		return nil, n.Errorf("%s cannot be %q; %s", name, text, Suggest(text, choices))
	}
	return text, nil
}

func (n Node) asBool(name string) (any, error) {
	var value bool
	err := n.yaml.Decode(&value)
	if err != nil || !n.isScalar() {
		return nil, n.mustBe(name, "true or false")
	}
	return value, nil
}

func (n Node) asNumber(name string, p step.Param) (any, error) {
	value, ok := n.float()
	if !ok {
		return nil, n.mustBe(name, "a finite number such as 8, 0.5 or 1e-3")
	}
	if err := p.CheckBounds(value); err != nil {
		return nil, n.Errorf("%s %v, not %s", name, err, n.Text())
	}
	if reflect.Zero(p.Type).CanFloat() {
		return value, nil
	}
	if whole, ok := n.integer(); ok {
		return whole, nil
	}
	// It is written in some other way, such as 1e3, and has been through a float.
	const largestExact = 1 << 53
	if value != math.Trunc(value) || math.Abs(value) > largestExact {
		return nil, n.Errorf("%s must be a whole number, not %s", name, n.Text())
	}
	return int64(value), nil
}

// digits returns a number without the underscores that may group its digits. It may be quoted.
func (n Node) digits() string { return strings.ReplaceAll(n.Text(), "_", "") }

// integer reads decimal digits as decimal, leading zeros or not: nobody means seed 010 to be 8.
func (n Node) integer() (int64, bool) {
	value, err := strconv.ParseInt(n.digits(), 10, 64)
	return value, err == nil
}

// float returns the value if it is a finite number.
func (n Node) float() (float64, bool) {
	value, err := strconv.ParseFloat(n.digits(), 64)
	if err != nil {
		return 0, false
	}
	return value, !math.IsNaN(value) && !math.IsInf(value, 0)
}

func (n Node) asList(name string, p step.Param) (any, error) {
	p.Type = p.Type.Elem()
	values := []any{}
	for _, item := range n.items() {
		value, err := item.Value("each of "+name, p)
		if err != nil {
			return nil, n.withListHint(err)
		}
		values = append(values, value)
	}
	return values, nil
}

// withListHint adds a remedy to the fault of a value that may be a list in the form that flags take.
func (n Node) withListHint(err error) error {
	if n.yaml.Kind == yaml.ScalarNode && strings.Contains(n.Text(), ",") {
		return fmt.Errorf("%w; several values go in brackets, as in [1, 2]", err)
	}
	return err
}

// asMapping is for a map or a struct.
func (n Node) asMapping(name string, p step.Param) (any, error) {
	values := map[string]any{}
	faults := n.each(name, func(key, written Node) error {
		part, err := Field(name, p, key)
		if err != nil {
			return err
		}
		value, err := written.Value(name+"."+key.Text(), part)
		if err != nil {
			return err
		}
		values[key.Text()] = value
		return nil
	})
	if faults != nil {
		return nil, faults
	}
	if p.Type.Kind() != reflect.Struct {
		return values, nil
	}
	for _, part := range step.ParamsOf(p.Type) {
		_, isGiven := values[part.Name]
		if part.Required() && !isGiven {
			return nil, n.Errorf("%s lacks %s; add it", name, part.Name)
		}
	}
	return values, nil
}

// Field returns the part of a parameter that a key names. The parameter's name is for messages.
func Field(name string, p step.Param, key Node) (step.Param, error) {
	kind := p.Type.Kind()
	switch {
	case kind == reflect.Interface:
		return p, nil
	case kind == reflect.Pointer:
		return Field(name, step.Param{Type: p.Type.Elem()}, key)
	case kind == reflect.Map:
		return step.Param{Name: key.Text(), Type: p.Type.Elem()}, nil
	case kind != reflect.Struct || p.Type == fileType:
		return step.Param{}, key.Errorf(
			"%s has no parts, so %s.%s cannot be set; set %s itself", name, name, key.Text(), name)
	}
	parts := step.ParamsOf(p.Type)
	if part := step.FindParam(parts, key.Text()); part != nil {
		return *part, nil
	}
	remedy := Suggest(key.Text(), step.ParamNames(parts))
	return step.Param{}, key.Errorf("%s has no key %q; %s", name, key.Text(), remedy)
}

// asWritten is for a parameter that takes anything. The value gets the type that YAML gives it.
func (n Node) asWritten(name string, p step.Param) (any, error) {
	switch n.yaml.ShortTag() {
	case "!!null":
		return nil, nil
	case "!!map":
		return n.asMapping(name, p)
	case "!!seq":
		p.Type = reflect.SliceOf(p.Type)
	case "!!bool":
		p.Type = reflect.TypeFor[bool]()
	case "!!int":
		p.Type = reflect.TypeFor[int64]()
	case "!!float":
		p.Type = reflect.TypeFor[float64]()
	default:
		p.Type = reflect.TypeFor[string]()
	}
	return n.Value(name, p)
}

// FileName is a file's name, or a pattern, as a spec gives it.
type FileName struct {
	Node
	// As is the name under which the step knows the file, if the spec says.
	As string
}

type writtenFile struct{ path, as Node }

var fileKeys = keyTable[*writtenFile]{
	{
		name:   "path",
		schema: scalarSchema(),
		read: func(file *writtenFile, f field) error {
			file.path = f.Node
			return nil
		},
	},
	{
		name:   "name",
		schema: scalarSchema(),
		read: func(file *writtenFile, f field) error {
			file.as = f.Node
			return nil
		},
	},
}

// asFile reads a path or {path: PATH, name: NAME}. An optional file may be {}, which is none.
func (n Node) asFile(name string, p step.Param) (any, error) {
	file := writtenFile{path: n}
	if n.yaml.Kind == yaml.MappingNode {
		if len(n.yaml.Content) == 0 && !p.Required() {
			return map[string]any{}, nil
		}
		if err := fileKeys.read(n, name, &file); err != nil {
			return nil, err
		}
	}
	if file.path.isNull() || file.path.Text() == "" {
		return nil, file.path.mustBe(name, "the name of a file")
	}
	if file.as.Given() && !filepath.IsLocal(file.as.Text()) {
		return nil, file.as.Errorf(
			"the name of %s cannot be %s; use a relative path without ..", name, file.as.describe())
	}
	return FileName{Node: file.path, As: file.as.Text()}, nil
}
