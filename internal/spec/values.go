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

// Value converts YAML to a parameter's type. The result holds maps, lists, strings, numbers and
// booleans, and a FileName for each file. The name is for messages.
func (n Node) Value(name string, p step.Param) (any, error) {
	name = shorten(name) // each value within repeats it
	wrong := func(wanted string) error { return n.Errorf("%s must be %s, not %s", name, wanted, n.describe()) }
	scalar := n.yaml.Kind == yaml.ScalarNode && !n.isNull()
	switch kind := p.Type.Kind(); {
	case p.Type == reflect.TypeFor[step.File]():
		return n.fileName(name, p)
	case kind == reflect.Interface:
		return n.untyped(name, p)
	case kind == reflect.Pointer && n.isNull():
		return nil, nil
	case kind == reflect.Pointer:
		p.Type = p.Type.Elem()
		return n.Value(name, p)
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Array && len(n.items()) != p.Type.Len() {
			return nil, n.Errorf("%s must be a list of %d values", name, p.Type.Len())
		}
		return n.list(name, p)
	case kind == reflect.Map || kind == reflect.Struct:
		return n.mapping(name, p)
	case kind == reflect.String:
		if !scalar {
			return nil, wrong("text")
		}
		if !utf8.ValidString(n.Text()) {
			return nil, wrong("text in UTF-8")
		}
		if choices := p.Choices(); len(choices) > 0 && !slices.Contains(choices, n.Text()) {
			return nil, n.Errorf("%s cannot be %q; %s", name, n.Text(), Suggest(n.Text(), choices))
		}
		return n.Text(), nil
	case kind == reflect.Bool:
		var value bool
		if !scalar || n.yaml.Decode(&value) != nil {
			return nil, wrong("true or false")
		}
		return value, nil
	}
	return n.number(name, p)
}

// FileName is a file's name, or a pattern, as a spec gives it.
type FileName struct {
	Node
	// As is the name under which the step knows the file, if the spec says.
	As string
}

// fileName reads a path or {path: PATH, name: NAME}. An optional file may be {}, which is none.
func (n Node) fileName(name string, p step.Param) (any, error) {
	path, as := n, Node{}
	if n.yaml.Kind == yaml.MappingNode {
		if len(n.yaml.Content) == 0 && !p.Required() {
			return map[string]any{}, nil
		}
		err := n.fields(name, map[string]func(Node) error{
			"path": func(value Node) error { path = value; return nil },
			"name": func(value Node) error { as = value; return nil },
		})
		if err != nil {
			return nil, err
		}
	}
	if path.isNull() || path.Text() == "" {
		return nil, path.Errorf("%s must be the name of a file, not %s", name, path.describe())
	}
	if as.Given() && !filepath.IsLocal(as.Text()) {
		return nil, as.Errorf("the name of %s cannot be %s; use a relative path without ..", name, as.describe())
	}
	return FileName{path, as.Text()}, nil
}

func (n Node) number(name string, p step.Param) (any, error) {
	value, ok := n.float()
	if !ok {
		return nil, n.Errorf("%s must be a finite number such as 8, 0.5 or 1e-3, not %s", name, n.describe())
	}
	if err := p.CheckBounds(value); err != nil {
		return nil, n.Errorf("%s %v, not %s", name, err, n.Text())
	}
	if reflect.Zero(p.Type).CanFloat() {
		return value, nil
	}
	if whole, exact := n.integer(); exact {
		return whole, nil
	}
	if value != math.Trunc(value) || math.Abs(value) > 1<<53 {
		return nil, n.Errorf("%s must be a whole number, not %s", name, n.Text())
	}
	return int64(value), nil
}

func (n Node) list(name string, p step.Param) (any, error) {
	p.Type = p.Type.Elem()
	values := []any{}
	for _, item := range n.items() {
		value, err := item.Value("each of "+name, p)
		if err != nil && n.yaml.Kind == yaml.ScalarNode && strings.Contains(n.Text(), ",") {
			return nil, fmt.Errorf("%w; several values go in brackets, as in [1, 2]", err)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (n Node) mapping(name string, p step.Param) (any, error) {
	values := map[string]any{}
	err := n.each(name, func(key, value Node) error {
		field, err := Field(name, p, key)
		if err == nil {
			values[key.Text()], err = value.Value(name+"."+key.Text(), field)
		}
		return err
	})
	if err == nil && p.Type.Kind() == reflect.Struct {
		for _, field := range step.ParamsOf(p.Type) {
			if _, ok := values[field.Name]; field.Required() && !ok {
				return nil, n.Errorf("%s lacks %s; add it", name, field.Name)
			}
		}
	}
	return values, err
}

// Field returns the part of a parameter that a key names.
func Field(name string, p step.Param, key Node) (step.Param, error) {
	switch kind := p.Type.Kind(); {
	case kind == reflect.Interface:
		return p, nil
	case kind == reflect.Pointer:
		return Field(name, step.Param{Type: p.Type.Elem()}, key)
	case kind == reflect.Map:
		return step.Param{Name: key.Text(), Type: p.Type.Elem()}, nil
	case kind != reflect.Struct || p.Type == reflect.TypeFor[step.File]():
		return p, key.Errorf("%s has no parts, so %s.%s cannot be set; set %s itself", name, name, key.Text(), name)
	}
	fields := step.ParamsOf(p.Type)
	if field := step.FindParam(fields, key.Text()); field != nil {
		return *field, nil
	}
	return p, key.Errorf("%s has no key %q; %s", name, key.Text(), Suggest(key.Text(), step.ParamNames(fields)))
}

func (n Node) untyped(name string, p step.Param) (any, error) {
	switch tag := n.yaml.ShortTag(); tag {
	case "!!null":
		return nil, nil
	case "!!map":
		return n.mapping(name, p)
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

// integer reads decimal digits as decimal, leading zeros or not: nobody means seed 010 to be 8.
func (n Node) integer() (int64, bool) {
	value, err := strconv.ParseInt(strings.ReplaceAll(n.Text(), "_", ""), 10, 64)
	return value, err == nil
}

// float takes a quoted number too.
func (n Node) float() (float64, bool) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(n.Text(), "_", ""), 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}
