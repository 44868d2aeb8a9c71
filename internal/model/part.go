// Package model holds the encoders, poolings, decoders and denoisers, each a GoMLX graph written once
// for every device, and the generator that joins them.
//
// In shapes, B is the batch, A the atoms, R the residues and D the length of a frame's latent.
package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Part is a piece of a model. Its exported fields are its settings, and are stored with its weights.
type Part interface {
	// Kind names the part in stored weights. It never changes.
	Kind() string
}

// Inputs are what a training starts from. Those that it does not need are nil.
type Inputs struct {
	Frames  *md.Dataset
	Latents *md.Series
	Pool    *train.Weights // of the pooling that made the latents
	Prior   *train.Weights // of another part that this one builds on
}

var kinds = map[string]func() Part{}

// register lets weights of a part's kind be loaded.
func register[T any, P interface {
	*T
	Part
}]() {
	kinds[P(new(T)).Kind()] = func() Part { return P(new(T)) }
}

// newWeights returns weights that hold only the part's description.
func newWeights(part Part) (*train.Weights, error) {
	w := train.NewWeights()
	w.Notes["kind"] = part.Kind()
	return w, w.SetNote("settings", part)
}

// Describe returns the part that some weights belong to, which must be able to serve as a T.
func Describe[T Part](w *train.Weights, role string) (part T, err error) {
	create, known := kinds[w.Notes["kind"]]
	if !known {
		return part, fmt.Errorf("its %s is of the kind %q, which this program does not have", role, w.Notes["kind"])
	}
	part, ok := create().(T)
	if !ok {
		return part, fmt.Errorf("weights of the kind %q cannot serve as its %s", w.Notes["kind"], role)
	}
	return part, w.Note("settings", part)
}

// frameOf returns the centre and the scale that bring a protein's coordinates to about unit variance.
func frameOf(d *md.Dataset) (centre geom.Vec, scale float64) {
	return geom.Centroid(d.Mean), geom.Gyration(d.Mean) / math.Sqrt(3)
}

// standardised returns coordinates in that frame.
func standardised(d *md.Dataset, x []float32) []float32 {
	centre, scale := frameOf(d)
	out := make([]float32, len(x))
	for i := range len(x) / 3 {
		geom.Set(out, i, geom.At(x, i).Sub(centre).Scale(1/scale))
	}
	return out
}

func tensor[T float32 | int32](values []T, dims ...int) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

// normals returns standard normal numbers.
func normals(rng *rand.Rand, n int) []float32 {
	out := make([]float32, n)
	fillNormal(rng, out)
	return out
}

func fillNormal(rng *rand.Rand, out []float32) {
	for i := range out {
		out[i] = float32(rng.NormFloat64())
	}
}
