package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// source is where YAML came from: a file or a flag.
type source struct {
	name      string
	dir       string // what paths in it are relative to
	positions bool
	builtIn   bool
}

// Node is a YAML value that knows its place.
type Node struct {
	yaml *yaml.Node
	from *source
}

// Errorf returns a bad-input error that names the value's place.
func (n Node) Errorf(format string, args ...any) error {
	place := n.from.name
	if n.from.positions {
		place = fmt.Sprintf("%s:%d:%d", place, n.yaml.Line, n.yaml.Column)
	}
	return step.BadInput("%s: %s", place, fmt.Sprintf(format, args...))
}

// Text returns a scalar as it was typed.
func (n Node) Text() string {
	if !n.Given() {
		return ""
	}
	if n.yaml.Tag == "!!binary" { // how YAML writes text that is not UTF-8, such as some paths
		var decoded string
		if n.yaml.Decode(&decoded) == nil {
			return decoded
		}
	}
	return n.yaml.Value
}

// Given reports whether the spec has this value at all.
func (n Node) Given() bool { return n.yaml != nil }

// Nearest returns n, unless it is in a built-in recipe and the other is not.
func (n Node) Nearest(other Node) Node {
	if n.from.builtIn && other.Given() && !other.from.builtIn {
		return other
	}
	return n
}

// Dir returns the folder that a path in this value is relative to.
func (n Node) Dir() string { return n.from.dir }

func (n Node) child(y *yaml.Node) Node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	return Node{y, n.from}
}

func (n Node) isNull() bool { return n.yaml.ShortTag() == "!!null" }

// describe says what a value is, for messages.
func (n Node) describe() string {
	switch {
	case n.yaml.Kind == yaml.MappingNode:
		return "a mapping"
	case n.yaml.Kind == yaml.SequenceNode:
		return "a list"
	case n.isNull():
		return "nothing"
	}
	return fmt.Sprintf("%q", shorten(n.Text()))
}

// shorten cuts text to a length that suits a message.
func shorten(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// items returns a list's values. A single value counts as a list of one.
func (n Node) items() []Node {
	if n.isNull() {
		return nil
	}
	if n.yaml.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	items := make([]Node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.child(y)
	}
	return items
}

// each calls visit with a mapping's entries, those merged in with << first, and returns all errors.
func (n Node) each(what string, visit func(key, value Node) error) error {
	if n.isNull() {
		return nil
	}
	if n.yaml.Kind != yaml.MappingNode {
		return n.Errorf("%s must be a mapping of names to values, not %s; check the indentation and the space after each colon", what, n.describe())
	}
	var errs []error
	var own [][2]Node
	var merged []Node
	seen := map[string]int{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := n.child(pair[0]), n.child(pair[1])
		switch line, again := seen[key.Text()]; {
		case key.yaml.ShortTag() == "!!merge":
			merged = append(merged, value.items()...)
		case again:
			errs = append(errs, key.Errorf("%q is given twice, first on line %d; remove one", key.Text(), line))
		default:
			seen[key.Text()], own = key.yaml.Line, append(own, [2]Node{key, value})
		}
	}
	for _, other := range merged {
		errs = append(errs, other.each("what << merges", func(key, value Node) error {
			if _, again := seen[key.Text()]; again {
				return nil
			}
			seen[key.Text()] = key.yaml.Line
			return visit(key, value)
		}))
	}
	for _, entry := range own {
		errs = append(errs, visit(entry[0], entry[1]))
	}
	return errors.Join(errs...)
}

// fields reads a mapping whose keys are fixed, and refuses any other.
func (n Node) fields(what string, readers map[string]func(value Node) error) error {
	return n.each(what, func(key, value Node) error {
		if read, ok := readers[key.Text()]; ok {
			return read(value)
		}
		if strings.HasPrefix(key.Text(), "x-") { // a place to define anchors
			return nil
		}
		return key.Errorf("%s has no key %q; %s", what, key.Text(), Suggest(key.Text(), slices.Sorted(maps.Keys(readers))))
	})
}

// Suggest returns the remedy for an unknown name: the known one that is nearly the same, or all of them.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "remove it"
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(name), other) }
	if best := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); distance(best) <= 1+len(best)/4 {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "choose from " + strings.Join(known, ", ")
}
