package model_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

type everyField struct {
	model.Shaped
	Matrix   model.Tensor  `tensor:"matrix"`
	Scalar   model.Tensor  `tensor:"scalar"`
	Atoms    model.Indices `tensor:"atoms"`
	Absent   model.Tensor  `tensor:"absent,optional"`
	Gain     float64       `note:"gain,optional"`
	Untagged int
}

func filled() everyField {
	return everyField{
		Shaped: model.Shaped{Latent: model.LatentShape{Block: model.Block{Height: 2, Width: 3}}},
		Matrix: model.NewTensor([]float32{1, 2, 3, 4, 5, 6}, 2, 3),
		Scalar: model.NewTensor([]float32{7}),
		Atoms:  model.Indices{Values: []int32{8, 9}, Dims: []int{2}},
		Gain:   1.5,
	}
}

func TestAStructComesBackFromAFileUnderItsTagsNames(t *testing.T) {
	w := train.NewWeights()
	OK(t, model.Write(w, filled()))
	w = Must(train.Decode(Must(w.Encode())(t)))(t)
	Equal(t, "tensors", slices.Sorted(maps.Keys(w.Tensors)), []string{"atoms", "matrix", "scalar"})
	Equal(t, "notes", w.Notes, map[string]string{"gain": "1.5", "layout": `{"height":2,"width":3}`})

	got := Must(model.Read[everyField](w))(t)
	sameTensor := cmp.Comparer(func(a, b model.Tensor) bool {
		return slices.Equal(a.Values, b.Values) && slices.Equal(a.Dims, b.Dims)
	})
	if diff := cmp.Diff(filled(), got, sameTensor); diff != "" {
		t.Errorf("read back (-want +got):\n%s", diff)
	}
}

func TestReadRefusesWeightsThatLackAField(t *testing.T) {
	for _, name := range []string{"matrix", "atoms", "layout"} {
		w := train.NewWeights()
		OK(t, model.Write(w, filled()))
		delete(w.Tensors, name)
		delete(w.Notes, name)
		_, err := model.Read[everyField](w)
		Refused(t, err, name)
	}
}

func TestWriteRefusesWhatIsNoWholeTensor(t *testing.T) {
	short := filled()
	short.Matrix.Values = short.Matrix.Values[:5]
	Refused(t, model.Write(train.NewWeights(), short), "matrix", "5 values", "[2 3]")

	type plain struct {
		Mean []float32 `tensor:"mean"`
	}
	Refused(t, model.Write(train.NewWeights(), plain{Mean: []float32{1}}), "mean", "model.Tensor")
}
