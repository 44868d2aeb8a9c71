package model

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Part is a piece of a model: a pointer to a struct whose exported fields are its settings. They are
// stored with its weights, as JSON.
type Part interface {
	// Kind names the part in stored weights. It never changes.
	Kind() string
}

// Inputs are what a part's training starts from. Those that it does not need are nil.
type Inputs struct {
	Frames  *md.Dataset
	Latents *md.Series
	Pool    *train.Weights // of the pooling that made the latents
	Prior   *train.Weights // of another part that this one builds on
	Parts   Registry       // in which the prior's kind can be found
}

// The notes that say which part some weights belong to.
const (
	kindNote     = "kind"
	settingsNote = "settings"
)

// NewWeights returns weights with a part's kind and settings, and with what [Write] stores of each of
// the further structs.
func NewWeights(part Part, stored ...any) (*train.Weights, error) {
	w := train.NewWeights()
	w.Notes[kindNote] = part.Kind()
	if err := w.SetNote(settingsNote, part); err != nil {
		return nil, err
	}
	for _, fields := range stored {
		if err := Write(w, fields); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// KindOf returns the kind of the part that some weights belong to.
func KindOf(w *train.Weights) string { return w.Notes[kindNote] }

// Registry lists the parts that a program has, by one value of each. Their settings do not matter.
type Registry []Part

// typesOf returns the distinct struct types of the parts of a kind.
func (r Registry) typesOf(kind string) []reflect.Type {
	var types []reflect.Type
	for _, part := range r {
		t := reflect.TypeOf(part)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if part.Kind() == kind && !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return types
}

// Load returns the part that some weights belong to, with its stored settings. The part must be able
// to serve as a T. The role, such as "decoder", names it in errors.
func Load[T Part](parts Registry, w *train.Weights, role string) (T, error) {
	var none T
	kind := KindOf(w)
	types := parts.typesOf(kind)
	if len(types) == 0 {
		return none, fmt.Errorf("its %s is of the kind %q, which this program does not have; "+
			"use the program that trained it, or one built with the same plugin", role, kind)
	}
	if len(types) > 1 {
		return none, fmt.Errorf("its %s is of the kind %q, which both %v and %v claim; "+
			"give the plugin's part a kind of its own", role, kind, types[0], types[1])
	}
	part, ok := reflect.New(types[0]).Interface().(T)
	if !ok {
		return none, fmt.Errorf("weights of the kind %q cannot serve as its %s", kind, role)
	}
	if err := w.Note(settingsNote, part); err != nil {
		return none, err
	}
	return part, nil
}
