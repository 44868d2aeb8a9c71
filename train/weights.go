package train

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/gomlx/gomlx/core/tensors"
)

// Weights is the content of a safetensors file: named tensors, on the host, and notes as text.
// Slashes in names separate the parts of a model.
type Weights struct {
	Tensors map[string]*tensors.Tensor
	Notes   map[string]string
}

// NewWeights returns an empty set.
func NewWeights() *Weights {
	return &Weights{Tensors: map[string]*tensors.Tensor{}, Notes: map[string]string{}}
}

// Set stores a copy of the values.
func (w *Weights) Set(name string, values []float32, dims ...int) {
	w.Tensors[name] = tensors.FromFlatDataAndDimensions(values, dims...)
}

// Floats returns a copy of a float32 tensor's values.
func (w *Weights) Floats(name string) ([]float32, error) {
	t, ok := w.Tensors[name]
	if !ok {
		return nil, fmt.Errorf("the weights lack %s", name)
	}
	return tensors.CopyFlatData[float32](t)
}

// SetNote stores a value as JSON.
func (w *Weights) SetNote(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Notes[name] = string(text)
	return nil
}

// Note decodes what SetNote stored.
func (w *Weights) Note(name string, value any) error {
	if err := json.Unmarshal([]byte(w.Notes[name]), value); err != nil {
		return fmt.Errorf("the weights' note %s is missing or damaged: %w", name, err)
	}
	return nil
}

// Add shares the tensors and notes of part, with prefix before their names.
func (w *Weights) Add(prefix string, part *Weights) {
	for name, t := range part.Tensors {
		w.Tensors[prefix+name] = t
	}
	for name, note := range part.Notes {
		w.Notes[prefix+name] = note
	}
}

// Part is the inverse of Add.
func (w *Weights) Part(prefix string) *Weights {
	return &Weights{Tensors: under(prefix, w.Tensors), Notes: under(prefix, w.Notes)}
}

// under returns the entries whose names have a prefix, without it.
func under[T any](prefix string, all map[string]T) map[string]T {
	part := map[string]T{}
	for name, value := range all {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			part[rest] = value
		}
	}
	return part
}

// Save writes a safetensors file.
func (w *Weights) Save(path string) error {
	file, err := w.Encode()
	if err != nil {
		return err
	}
	return os.WriteFile(path, file, 0o666)
}

// Load reads a file that Save wrote.
func Load(path string) (*Weights, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	w, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}
