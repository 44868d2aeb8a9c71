package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// source is where YAML came from: a file, a recipe or a flag.
type source struct {
	name     string
	dir      string // that its paths are relative to
	hasLines bool   // Messages give the line and the column.
	isRecipe bool
}

func flagSource(name string) *source { return &source{name: name, dir: "."} }

// node returns a value of the source. An alias stands for its anchor.
func (s *source) node(y *yaml.Node) Node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	return Node{yaml: y, from: s}
}

// Node is a YAML value that knows its place. The zero Node is a value that is not given.
type Node struct {
	yaml *yaml.Node
	from *source
}

// Given reports whether the spec has this value at all.
func (n Node) Given() bool { return n.yaml != nil }

// Errorf returns a bad-input error that names the value's place.
func (n Node) Errorf(format string, args ...any) error {
	place := n.from.name
	if n.from.hasLines {
		place = fmt.Sprintf("%s:%d:%d", place, n.yaml.Line, n.yaml.Column)
	}
	return step.BadInput("%s: %s", place, fmt.Sprintf(format, args...))
}

// Text returns a scalar as it was typed, and "" for anything else.
func (n Node) Text() string {
	if !n.Given() {
		return ""
	}
	if n.yaml.Tag == "!!binary" { // This is how YAML writes text that is not UTF-8, such as some paths.
		var decoded string
		if err := n.yaml.Decode(&decoded); err == nil {
			return decoded
		}
	}
	return n.yaml.Value
}

// Nearest returns the one of two values that is of more use in a message: n, unless it is in a
// built-in recipe and the other is the user's own.
func (n Node) Nearest(other Node) Node {
	otherIsUsers := other.Given() && !other.from.isRecipe
	if n.from.isRecipe && otherIsUsers {
		return other
	}
	return n
}

// Dir returns the folder that a path in this value is relative to.
func (n Node) Dir() string { return n.from.dir }

// scalarHere returns a value that nobody typed, whose faults are reported at n's place.
func (n Node) scalarHere(text string) Node {
	return n.from.node(&yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: n.yaml.Line, Column: n.yaml.Column})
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

// items returns a list's values. A single value counts as a list of one, and null as an empty one.
func (n Node) items() []Node {
	if n.isNull() {
		return nil
	}
	if n.yaml.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	items := make([]Node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.from.node(y)
	}
	return items
}

// eachItem calls visit with each of the items, and returns all its errors.
func (n Node) eachItem(visit func(item Node) error) error {
	var faults []error
	for _, item := range n.items() {
		faults = append(faults, visit(item))
	}
	return errors.Join(faults...)
}

// each calls visit with a mapping's entries, and returns all its errors. Entries that << merges in
// come first, except those that the mapping has itself. what names the mapping in messages.
func (n Node) each(what string, visit func(key, value Node) error) error {
	if n.isNull() {
		return nil
	}
	if n.yaml.Kind != yaml.MappingNode {
		return n.Errorf("%s must be a mapping of names to values, not %s; "+
			"check the indentation and the space after each colon", what, n.describe())
	}

	type entry struct{ key, value Node }
	var own []entry
	var merged []Node
	var faults []error
	lineOf := map[string]int{} // of each key so far
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := n.from.node(pair[0]), n.from.node(pair[1])
		if key.yaml.ShortTag() == "!!merge" {
			merged = append(merged, value.items()...)
			continue
		}
		if line, ok := lineOf[key.Text()]; ok {
			fault := key.Errorf("%q is given twice, first on line %d; remove one", key.Text(), line)
			faults = append(faults, fault)
			continue
		}
		lineOf[key.Text()] = key.yaml.Line
		own = append(own, entry{key, value})
	}

	visitIfNew := func(key, value Node) error {
		if _, ok := lineOf[key.Text()]; ok {
			return nil
		}
		lineOf[key.Text()] = key.yaml.Line
		return visit(key, value)
	}
	for _, mapping := range merged {
		faults = append(faults, mapping.each("what << merges", visitIfNew))
	}
	for _, e := range own {
		faults = append(faults, visit(e.key, e.value))
	}
	return errors.Join(faults...)
}
