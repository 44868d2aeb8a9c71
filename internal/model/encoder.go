package model

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[Encoder]() }

// Encoder is a ChebNet on each frame's own nearest-neighbour graph. It gives every atom a unit vector.
//
// It sees each atom's displacement from the mean structure, and its place in that structure: absolute
// coordinates would spend the training on the fold, which never changes.
type Encoder struct {
	Latent     int `json:"latent" min:"1" max:"1024" doc:"numbers for each atom (d_z)"`
	Terms      int `json:"terms" min:"1" max:"32" doc:"Chebyshev terms (K); they reach K-1 hops"`
	Neighbours int `json:"neighbours" min:"1" max:"64" doc:"nearest neighbours of each atom (k)"`
}

// Kind implements Part.
func (*Encoder) Kind() string { return "chebnet" }

// headGain lets a linear map of unit vectors reach displacements of a few ångström early in the training.
const headGain = 4

// Task returns the training, in which a linear head must give back the displacements.
func (e *Encoder) Task(d *md.Dataset) (train.Task, error) {
	given, err := newWeights(e)
	if len(d.Atoms) <= e.Neighbours {
		err = fmt.Errorf("%d atoms cannot have %d neighbours each; lower neighbours", len(d.Atoms), e.Neighbours)
	}
	inputs := e.newInputs(d)
	return train.Task{
		Train: d.Frames.Train, HeldOut: d.Frames.HeldOut, Given: given, UsualBatch: max(2, 3200/len(d.Atoms)),
		Batch: func(rows []int, _ *rand.Rand) ([]*tensors.Tensor, error) { return inputs.batch(rows) },
		Loss: func(n train.Net, batch []*Node) *Node {
			got := MulScalar(linear(n.In("head"), e.embed(n, batch), 3), headGain)
			return meanSquare(Sub(got, Slice(batch[0], AxisRange(), AxisRange(0, 3))))
		},
	}, err
}

// embed maps features [B·A, n] and neighbours [k, B·A, 1] to Z [B·A, latent].
func (e *Encoder) embed(n train.Net, batch []*Node) *Node {
	x, s := batch[0], meanOperator(batch[1])
	for layer := range 3 {
		x = chebyshev(n.In(fmt.Sprint("conv", layer)), s, x, e.Terms, e.Latent)
		x = batchNorm(n.In(fmt.Sprint("norm", layer)), activation.LeakyReluWith(x, 0.01))
	}
	x = chebyshev(n.In("conv3"), s, x, e.Terms, e.Latent)
	return Mul(x, Rsqrt(MaxScalar(ReduceAndKeep(Square(x), ReduceSum, 1), 1e-24)))
}

// encoderInputs turns frames into the encoder's batches.
type encoderInputs struct {
	*md.Dataset
	k      int
	places []float32 // the mean structure, centred and scaled
}

func (e *Encoder) newInputs(d *md.Dataset) *encoderInputs {
	places, centre, scale := slices.Clone(d.Mean), geom.Centroid(d.Mean), math.Sqrt(3)/geom.Gyration(d.Mean)
	for i := range d.Atoms {
		geom.Set(places, i, geom.At(places, i).Sub(centre).Scale(scale))
	}
	return &encoderInputs{d, e.Neighbours, places}
}

func (in *encoderInputs) batch(rows []int) ([]*tensors.Tensor, error) {
	frames, err := in.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	atoms, nodes := len(in.Atoms), len(frames)/3
	features, neighbours := make([]float32, 6*nodes), make([]int32, in.k*nodes)
	for first := 0; first < nodes; first += atoms {
		x := frames[3*first:][:3*atoms]
		for i, v := range x {
			at := 6*(first+i/3) + i%3
			features[at], features[at+3] = v-in.Mean[i], in.places[i]
		}
		for i, j := range geom.Nearest(x, in.k) {
			neighbours[i%in.k*nodes+first+i/in.k] = int32(first) + j
		}
	}
	return []*tensors.Tensor{tensor(features, nodes, 6), tensor(neighbours, in.k, nodes, 1)}, nil
}

// Embedder runs a trained encoder on a dataset's frames.
type Embedder struct {
	*Encoder
	*train.Model
	inputs  *encoderInputs
	program *train.Program
}

// NewEmbedder loads an encoder's weights onto a device. Close it when done.
func NewEmbedder(device string, weights *train.Weights, d *md.Dataset) (*Embedder, error) {
	e, err := Describe[*Encoder](weights, "encoder")
	if err != nil {
		return nil, err
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return nil, err
	}
	program := m.Compile(func(n train.Net, batch []*Node) []*Node { return []*Node{e.embed(n, batch)} })
	return &Embedder{e, m, e.newInputs(d), program}, nil
}

// Embed calls visit with Z [frames, A, latent] of the rows, a few at a time and in order.
func (e *Embedder) Embed(ctx context.Context, rows []int, visit func(rows []int, z []float32) error) error {
	// A batch is sized to stay in a core's cache, and a wave of them to keep the cores busy.
	atoms := len(e.inputs.Atoms)
	batch := max(1, 4096/atoms)
	for wave := range slices.Chunk(rows, 64*batch) {
		z, batches := make([]float32, len(wave)*atoms*e.Latent), slices.Collect(slices.Chunk(wave, batch))
		err := parallel.For(ctx, len(batches), func(i int) error {
			inputs, err := e.inputs.batch(batches[i])
			if err != nil {
				return err
			}
			part, err := e.program.Floats(inputs...)
			copy(z[i*batch*atoms*e.Latent:], part)
			return err
		})
		if err == nil {
			err = visit(wave, z)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
