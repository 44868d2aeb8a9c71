package spec

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// keyTable lists the keys that one kind of mapping may have, such as a template or a search. Both
// the parser and the JSON Schema are made from it. T is what the mapping is read into.
type keyTable[T any] []fixedKey[T]

type fixedKey[T any] struct {
	name   string
	schema object
	read   func(into T, f field) error
}

// field is the value of a fixed key, with the key's name for messages.
type field struct {
	Node
	name string
}

// read reads a mapping, and refuses any key that the table lacks. what names the mapping in messages.
func (keys keyTable[T]) read(mapping Node, what string, into T) error {
	return mapping.each(what, func(key, value Node) error {
		name := key.Text()
		for _, known := range keys {
			if known.name == name {
				return known.read(into, field{Node: value, name: name})
			}
		}
		if strings.HasPrefix(name, "x-") { // Such a key is a place to define anchors.
			return nil
		}
		return key.Errorf("%s has no key %q; %s", what, name, Suggest(name, keys.sortedNames()))
	})
}

func (keys keyTable[T]) sortedNames() []string {
	var names []string
	for _, key := range keys {
		names = append(names, key.name)
	}
	slices.Sort(names)
	return names
}

// schema returns the mapping's JSON Schema. The caller may add to it, and to that of each key.
func (keys keyTable[T]) schema() object {
	properties := object{}
	for _, key := range keys {
		properties[key.name] = maps.Clone(key.schema)
	}
	return closed(properties)
}

// decode checks the value as that of a step's parameter with a struct tag, and stores it where
// target points. The target is a string, a number or a boolean.
func (f field) decode(target any, tag reflect.StructTag) error {
	into := reflect.ValueOf(target).Elem()
	value, err := f.Value(f.name, step.Param{Type: into.Type(), Tag: tag})
	if err != nil {
		return err
	}
	into.Set(reflect.ValueOf(value).Convert(into.Type()))
	return nil
}

// checkText refuses a value that is not text.
func (f field) checkText() error { return f.decode(new(string), "") }

// keepText stores a value that must be text with its place, for checks that need the whole spec.
func (f field) keepText(target *Node) error {
	*target = f.Node
	return f.checkText()
}
