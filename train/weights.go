package train

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/nlpodyssey/safetensors"
)

// FormatVersion is the version of the weight files that this release writes, and the newest that it reads.
const FormatVersion = 1

const formatKey, digestKey = "ldfpg_format", "ldfpg_sha256"

var storedTypes = map[dtypes.DType]safetensors.DType{
	dtypes.Float32: safetensors.F32, dtypes.Float64: safetensors.F64,
	dtypes.Int32: safetensors.I32, dtypes.Int64: safetensors.I64,
	dtypes.Uint32: safetensors.U32, dtypes.Uint64: safetensors.U64,
}

// Weights is the content of a safetensors file: named tensors, on the host, and notes as text.
// Slashes in names separate the parts of a model.
type Weights struct {
	Tensors map[string]*tensors.Tensor
	Notes   map[string]string
}

// NewWeights returns an empty set.
func NewWeights() *Weights { return &Weights{map[string]*tensors.Tensor{}, map[string]string{}} }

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
	w.Notes[name] = string(text)
	return err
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
	return &Weights{under(prefix, w.Tensors), under(prefix, w.Notes)}
}

func under[T any](prefix string, all map[string]T) map[string]T {
	part := map[string]T{}
	for name, value := range all {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			part[rest] = value
		}
	}
	return part
}

// view lets the safetensors library write a tensor, scalars included, which its own view refuses.
type view struct {
	dtype safetensors.DType
	shape []uint64
	data  []byte
}

func (v view) DType() safetensors.DType { return v.dtype }
func (v view) Shape() []uint64          { return v.shape }
func (v view) Data() []byte             { return v.data }
func (v view) DataLen() uint64          { return uint64(len(v.data)) }

// digest covers all that a file says, so that one which was damaged or edited is refused.
func digest(views map[string]view, notes map[string]string) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(views)) {
		fmt.Fprintf(hash, "%q %v %v\n", name, views[name].dtype, views[name].shape)
		hash.Write(views[name].data)
	}
	for _, name := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintf(hash, "%q %q\n", name, notes[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Encode returns the safetensors file. Equal weights give equal bytes.
func (w *Weights) Encode() ([]byte, error) {
	views := map[string]view{}
	for name, t := range w.Tensors {
		dtype, ok := storedTypes[t.DType()]
		if !ok {
			return nil, fmt.Errorf("tensor %s has type %s, which cannot be stored", name, t.DType())
		}
		v := view{dtype: dtype, shape: []uint64{}}
		for _, n := range t.Shape().Dimensions {
			v.shape = append(v.shape, uint64(n))
		}
		if err := t.ConstBytes(func(data []byte) { v.data = slices.Clone(data) }); err != nil {
			return nil, err
		}
		views[name] = v
	}
	notes := map[string]string{formatKey: strconv.Itoa(FormatVersion), digestKey: digest(views, w.Notes)}
	maps.Copy(notes, w.Notes)
	return safetensors.Serialize(views, notes)
}

// Decode is the inverse of Encode.
func Decode(file []byte) (*Weights, error) {
	start, header, err := safetensors.ReadMetadata(file)
	if err != nil {
		return nil, fmt.Errorf("not a whole safetensors file (%w)", err)
	}
	w, views := NewWeights(), map[string]view{}
	maps.Copy(w.Notes, header.Metadata())
	if version, err := strconv.Atoi(w.Notes[formatKey]); err != nil {
		return nil, fmt.Errorf("not written by ldfpg: it has no note %s", formatKey)
	} else if version > FormatVersion {
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d; upgrade ldfpg", version, FormatVersion)
	}
	for name, info := range header.Tensors() {
		views[name] = view{info.DType, info.Shape, file[8+start:][info.DataOffsets[0]:info.DataOffsets[1]]}
	}
	want := w.Notes[digestKey]
	delete(w.Notes, formatKey)
	delete(w.Notes, digestKey)
	if digest(views, w.Notes) != want {
		return nil, fmt.Errorf("its content does not match its checksum: it was damaged or edited")
	}
	for name, v := range views {
		if w.Tensors[name], err = v.tensor(); err != nil {
			return nil, fmt.Errorf("tensor %s: %w", name, err)
		}
	}
	return w, nil
}

func (v view) tensor() (*tensors.Tensor, error) {
	for dtype, stored := range storedTypes {
		if stored != v.dtype {
			continue
		}
		dims := make([]int, len(v.shape))
		for i, n := range v.shape {
			dims[i] = int(n)
		}
		t := tensors.FromShape(shapes.Make(dtype, dims...))
		return t, t.MutableBytes(func(data []byte) { copy(data, v.data) })
	}
	return nil, fmt.Errorf("type %v is not supported", v.dtype)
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
