package model

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/train"
)

// Tensor is a field of a struct that is stored in weights: see [Write].
type Tensor struct {
	Values []float32
	Dims   []int // none for a scalar

	node func() *graph.Node // set by Fixed
}

// NewTensor returns values in a shape. It does not copy them.
func NewTensor(values []float32, dims ...int) Tensor { return Tensor{Values: values, Dims: dims} }

// Node adds the tensor to a graph as a constant. The tensor must be a field of what [Fixed] returned.
func (t Tensor) Node() *graph.Node { return t.node() }

// Indices is a [Tensor] of whole numbers, which graphs cannot ask for.
type Indices struct {
	Values []int32
	Dims   []int
}

// Write stores a struct's tagged fields in weights, those of embedded structs included. The tags hold
// the stored names, so that no other code needs to know them:
//
//	tensor:"name"   a Tensor or Indices
//	note:"name"     any other value, as JSON
//
// A field whose name is followed by ",optional" is left out when it is zero.
func Write(w *train.Weights, stored any) error {
	for _, f := range fieldsOf(reflect.Indirect(reflect.ValueOf(stored))) {
		if f.optional && f.value.IsZero() {
			continue
		}
		if err := f.write(w); err != nil {
			return err
		}
	}
	return nil
}

// Read is the inverse of [Write]. It refuses weights that lack a field which is not optional.
func Read[T any](w *train.Weights) (T, error) {
	var stored T
	for _, f := range fieldsOf(reflect.ValueOf(&stored).Elem()) {
		if f.optional && !f.isIn(w) {
			continue
		}
		if err := f.read(w); err != nil {
			return stored, err
		}
	}
	return stored, nil
}

// Fixed is [Read] for a graph that is being built. The result's tensors have no values, and give
// their [Tensor.Node] from the weights that the net was given.
func Fixed[T any](n train.Net) T {
	var stored T
	for _, f := range fieldsOf(reflect.ValueOf(&stored).Elem()) {
		if tensor, ok := f.value.Addr().Interface().(*Tensor); ok {
			tensor.node = func() *graph.Node { return n.Fixed(f.name) }
		}
	}
	return stored
}

// field is one tagged field of a stored struct.
type field struct {
	name     string
	isNote   bool
	optional bool
	value    reflect.Value
}

func fieldsOf(stored reflect.Value) []field {
	var fields []field
	for _, declared := range reflect.VisibleFields(stored.Type()) {
		tag, isNote := declared.Tag.Lookup("note")
		if !isNote {
			tag = declared.Tag.Get("tensor")
		}
		if tag == "" {
			continue
		}
		name, optional := strings.CutSuffix(tag, ",optional")
		value := stored.FieldByIndex(declared.Index)
		fields = append(fields, field{name: name, isNote: isNote, optional: optional, value: value})
	}
	return fields
}

func (f field) isIn(w *train.Weights) bool {
	if f.isNote {
		return w.Notes[f.name] != ""
	}
	return w.Tensors[f.name] != nil
}

func (f field) write(w *train.Weights) error {
	if f.isNote {
		return w.SetNote(f.name, f.value.Interface())
	}
	switch value := f.value.Interface().(type) {
	case Tensor:
		return putTensor(w, f.name, value.Values, value.Dims)
	case Indices:
		return putTensor(w, f.name, value.Values, value.Dims)
	}
	return f.notATensor()
}

func putTensor[T float32 | int32](w *train.Weights, name string, values []T, dims []int) error {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	if len(values) != size {
		return fmt.Errorf("the tensor %s has %d values, and the shape %v", name, len(values), dims)
	}
	w.Tensors[name] = nn.Tensor(values, dims...)
	return nil
}

func (f field) read(w *train.Weights) error {
	target := f.value.Addr().Interface()
	if f.isNote {
		return w.Note(f.name, target)
	}
	stored, ok := w.Tensors[f.name]
	if !ok {
		return fmt.Errorf("the weights lack %s", f.name)
	}
	dims := slices.Clone(stored.Shape().Dimensions)
	switch target := target.(type) {
	case *Tensor:
		values, err := tensors.CopyFlatData[float32](stored)
		*target = Tensor{Values: values, Dims: dims}
		return err
	case *Indices:
		values, err := tensors.CopyFlatData[int32](stored)
		*target = Indices{Values: values, Dims: dims}
		return err
	}
	return f.notATensor()
}

func (f field) notATensor() error {
	return fmt.Errorf("the tensor %s is a %v; make it a model.Tensor", f.name, f.value.Type())
}
