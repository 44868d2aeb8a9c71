package train

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/nlpodyssey/safetensors"

	"github.com/ldfpg/ldfpg/internal/version"
)

// FormatVersion is the version of the weight files that this release writes, and the newest that it reads.
const FormatVersion = 1

// The notes that a file has besides those of its weights.
const (
	formatNote = "ldfpg_format"
	digestNote = "ldfpg_sha256"
)

var storedTypes = map[dtypes.DType]safetensors.DType{
	dtypes.Float32: safetensors.F32,
	dtypes.Float64: safetensors.F64,
	dtypes.Int32:   safetensors.I32,
	dtypes.Int64:   safetensors.I64,
	dtypes.Uint32:  safetensors.U32,
	dtypes.Uint64:  safetensors.U64,
}

// Encode returns the safetensors file. Equal weights give equal bytes.
func (w *Weights) Encode() ([]byte, error) {
	views := map[string]view{}
	for name, t := range w.Tensors {
		v, err := viewOf(name, t)
		if err != nil {
			return nil, err
		}
		views[name] = v
	}
	notes := map[string]string{
		formatNote: strconv.Itoa(FormatVersion),
		digestNote: digest(views, w.Notes),
	}
	maps.Copy(notes, w.Notes)
	return safetensors.Serialize(views, notes)
}

// Decode is the inverse of Encode.
func Decode(file []byte) (*Weights, error) {
	const lengthBytes = 8 // A file starts with the length of its header.
	headerBytes, header, err := safetensors.ReadMetadata(file)
	if err != nil {
		return nil, fmt.Errorf("not a whole safetensors file (%w)", err)
	}
	notes := header.Metadata()
	if err := checkFormat(notes); err != nil {
		return nil, err
	}
	data := file[lengthBytes+headerBytes:]
	views := map[string]view{}
	for name, info := range header.Tensors() {
		first, end := info.DataOffsets[0], info.DataOffsets[1]
		views[name] = view{dtype: info.DType, shape: info.Shape, data: data[first:end]}
	}
	w := NewWeights()
	maps.Copy(w.Notes, notes)
	delete(w.Notes, formatNote)
	delete(w.Notes, digestNote)
	if digest(views, w.Notes) != notes[digestNote] {
		return nil, errors.New("its content does not match its checksum: it was damaged or edited")
	}
	for name, v := range views {
		t, err := v.tensor()
		if err != nil {
			return nil, fmt.Errorf("tensor %s: %w", name, err)
		}
		w.Tensors[name] = t
	}
	return w, nil
}

func checkFormat(notes map[string]string) error {
	format, err := strconv.Atoi(notes[formatNote])
	if err != nil {
		return fmt.Errorf("not written by ldfpg: it has no note %s", formatNote)
	}
	return version.CheckFormat("it", format, FormatVersion)
}

// digest covers all that a file says, so that one which was damaged or edited is refused.
func digest(views map[string]view, notes map[string]string) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(views)) {
		v := views[name]
		fmt.Fprintf(hash, "%q %v %v\n", name, v.dtype, v.shape)
		hash.Write(v.data)
	}
	for _, name := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintf(hash, "%q %q\n", name, notes[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// view is a tensor as the safetensors library writes it. The library's own view refuses scalars.
type view struct {
	dtype safetensors.DType
	shape []uint64
	data  []byte
}

func (v view) DType() safetensors.DType { return v.dtype }
func (v view) Shape() []uint64          { return v.shape }
func (v view) Data() []byte             { return v.data }
func (v view) DataLen() uint64          { return uint64(len(v.data)) }

func viewOf(name string, t *tensors.Tensor) (view, error) {
	dtype, ok := storedTypes[t.DType()]
	if !ok {
		return view{}, fmt.Errorf("tensor %s has type %s, which cannot be stored", name, t.DType())
	}
	v := view{dtype: dtype, shape: []uint64{}}
	for _, dim := range t.Shape().Dimensions {
		v.shape = append(v.shape, uint64(dim))
	}
	err := t.ConstBytes(func(data []byte) { v.data = slices.Clone(data) })
	return v, err
}

// tensor is the inverse of viewOf.
func (v view) tensor() (*tensors.Tensor, error) {
	dims := make([]int, len(v.shape))
	for i, dim := range v.shape {
		dims[i] = int(dim)
	}
	for dtype, stored := range storedTypes {
		if stored == v.dtype {
			t := tensors.FromShape(shapes.Make(dtype, dims...))
			err := t.MutableBytes(func(data []byte) { copy(data, v.data) })
			return t, err
		}
	}
	return nil, fmt.Errorf("type %v is not supported", v.dtype)
}
