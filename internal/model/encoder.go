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
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[Encoder]() }

// Encoder is a ChebNet on each frame's own nearest-neighbour graph. It gives every atom a unit vector,
// and is trained through a linear head that must give the coordinates back.
//
// The paper's form sees absolute coordinates, and so spends its training on the fold, which never
// changes. The tuned form sees each atom's displacement from the mean structure, the torsion that the
// atom ends and its place in that structure. It must give back the first two, and it averages over
// neighbours without weighing them by degree.
type Encoder struct {
	Form       string `json:"form" oneof:"tuned paper" doc:"tuned sees displacements from the mean; paper sees coordinates"`
	Latent     int    `json:"latent" min:"1" max:"1024" doc:"numbers for each atom (d_z)"`
	Terms      int    `json:"terms" min:"1" max:"64" doc:"Chebyshev terms (K); they reach K-1 hops"`
	Neighbours int    `json:"neighbours" min:"1" max:"256" doc:"nearest neighbours of each atom (k)"`
}

// Kind implements Part.
func (*Encoder) Kind() string { return "chebnet" }

func (e *Encoder) paper() bool { return e.Form == "paper" }

// Task returns the training. Its loss is in Å² for each coordinate.
func (e *Encoder) Task(in Inputs) (train.Task, error) {
	d := in.Frames
	given, err := newWeights(e)
	inputs := e.newInputs(d)
	return train.Task{
		Train: d.Frames.Train, HeldOut: d.Frames.HeldOut, Given: given, UsualBatch: max(2, 3200/len(d.Atoms)),
		Batch: func(rows []int, _ *rand.Rand) ([]*tensors.Tensor, error) { return inputs.batch(rows, true) },
		Loss:  func(n train.Net, batch []*Node) *Node { return e.loss(n, batch, inputs.unit) },
	}, err
}

func (e *Encoder) loss(n train.Net, batch []*Node, unit float64) *Node {
	got := e.head(n, e.embed(n, batch))
	return MulScalar(meanSquare(Sub(got, Slice(batch[0], AxisRange(), AxisRange(0, dim(got, 1))))), unit*unit)
}

// embed maps features [B·A, n], the column of edges and, in the paper's form, scalings [B·A, 1] to Z [B·A, latent].
func (e *Encoder) embed(n train.Net, batch []*Node) *Node {
	x, s := batch[0], meanOperator(edges{batch[1], e.Neighbours})
	if e.paper() {
		s = symmetricOperator(edges{batch[1], e.Neighbours}, batch[2])
	}
	for layer := 0; ; layer++ {
		bound := 1 / math.Sqrt(float64(e.Terms*dim(x, 1)))
		if e.paper() {
			bound = math.Sqrt(6 / float64(dim(x, 1)+e.Latent))
		}
		x = chebyshev(n.In(fmt.Sprint("conv", layer)), s, x, e.Terms, e.Latent, train.Uniform(bound))
		switch {
		case layer == 3:
			return Mul(x, Rsqrt(MaxScalar(ReduceAndKeep(Square(x), ReduceSum, 1), 1e-24)))
		case layer == 2 && e.paper():
			x = activation.Relu(x)
		default:
			x = activation.LeakyReluWith(x, 0.01)
		}
		x = batchNorm(n.In(fmt.Sprint("norm", layer)), x, 0)
	}
}

// The tuned form's features: a displacement, a torsion's cosine and sine, and a place.
const (
	torsionFeature, placeFeature, tunedFeatures = 3, 5, 8
)

// head gives back the features that change from frame to frame.
func (e *Encoder) head(n train.Net, z *Node) *Node {
	if e.paper() {
		return linear(n.In("head"), z, 3)
	}
	return MulScalar(linear(n.In("head"), z, placeFeature), 4) // so that unit vectors reach large displacements early
}

// encoderInputs turns frames into the encoder's batches. An atom's first three features are (x - origin)/unit.
type encoderInputs struct {
	*Encoder
	data           *md.Dataset
	origin, places []float32
	unit           float64
	torsions       [][4]int
}

func (e *Encoder) newInputs(d *md.Dataset) *encoderInputs {
	if !e.paper() {
		// A floppy molecule's displacements must not drown its torsions.
		return &encoderInputs{e, d, d.Mean, standardised(d, d.Mean), max(1, geom.RMSD(d.Reference, d.Mean)/2), d.Tree().Free()}
	}
	origin, unit := absolute(d)
	return &encoderInputs{e, d, origin, nil, unit, nil}
}

// absolute returns the fixed shift, for every atom, and the scale in which networks see absolute coordinates.
func absolute(d *md.Dataset) (origin []float32, unit float64) {
	centre, unit := frameOf(d)
	return slices.Repeat([]float32{float32(centre.X), float32(centre.Y), float32(centre.Z)}, len(d.Atoms)), unit
}

func (in *encoderInputs) batch(rows []int, training bool) ([]*tensors.Tensor, error) {
	frames, err := in.data.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	atoms, nodes, k, width := len(in.data.Atoms), len(frames)/3, in.Neighbours, tunedFeatures
	if in.paper() {
		width = 3
	}
	features, neighbours := make([]float32, width*nodes), make([]int32, k*nodes)
	for first := 0; first < nodes; first += atoms {
		x := frames[3*first:][:3*atoms]
		for i, v := range x {
			features[width*(first+i/3)+i%3] = (v - in.origin[i]) / float32(in.unit)
		}
		for i, v := range in.places {
			features[width*(first+i/3)+i%3+placeFeature] = v
		}
		for _, t := range in.torsions {
			putDirection(features[width*(first+t[3])+torsionFeature:], x, t)
		}
		for i, j := range geom.Nearest(x, k) {
			neighbours[i%k*nodes+first+i/k] = int32(first) + j
		}
	}
	column := neighbours
	if training {
		column = withReverse(neighbours, nodes)
	}
	batch := []*tensors.Tensor{tensor(features, nodes, width), tensor(column, len(column), 1)}
	if in.paper() {
		batch = append(batch, tensor(linalg.Convert[float32](scalings(neighbours, nodes)), nodes, 1))
	}
	return batch, nil
}

// putDirection writes a torsion's cosine and sine.
func putDirection(out, x []float32, t [4]int) {
	cos, sin := geom.Direction(geom.At(x, t[0]), geom.At(x, t[1]), geom.At(x, t[2]), geom.At(x, t[3]))
	out[0], out[1] = float32(cos), float32(sin)
}

// Embedder runs a trained encoder on a dataset's frames.
type Embedder struct {
	*encoderInputs
	*train.Model
	embedding, output *train.Program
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
	return &Embedder{
		e.newInputs(d), m,
		m.Compile(func(n train.Net, batch []*Node) []*Node { return []*Node{e.embed(n, batch)} }),
		m.Compile(func(n train.Net, batch []*Node) []*Node {
			return []*Node{Slice(e.head(n, e.embed(n, batch)), AxisRange(), AxisRange(0, 3))}
		}),
	}, nil
}

// batchRows is sized to stay in a core's cache.
func (e *Embedder) batchRows() int { return max(1, 4096/len(e.data.Atoms)) }

func (e *Embedder) run(ctx context.Context, program *train.Program, rows []int) ([]float32, error) {
	return inBatches(ctx, rows, e.batchRows(), func(rows []int) ([]float32, error) {
		inputs, err := e.batch(rows, false)
		if err != nil {
			return nil, err
		}
		return program.Floats(inputs...)
	})
}

// inBatches joins the results for batches of rows, which it computes on all cores.
func inBatches(ctx context.Context, rows []int, size int, compute func(rows []int) ([]float32, error)) ([]float32, error) {
	batches := slices.Collect(slices.Chunk(rows, size))
	parts := make([][]float32, len(batches))
	err := parallel.For(ctx, len(batches), func(i int) (err error) {
		parts[i], err = compute(batches[i])
		return err
	})
	return slices.Concat(parts...), err
}

// Embed calls visit with Z [frames, A, latent] of the rows, a few at a time and in order.
func (e *Embedder) Embed(ctx context.Context, rows []int, visit func(rows []int, z []float32) error) error {
	for wave := range slices.Chunk(rows, 64*e.batchRows()) {
		z, err := e.run(ctx, e.embedding, wave)
		if err == nil {
			err = visit(wave, z)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Reconstruct returns the head's coordinates for some frames.
func (e *Embedder) Reconstruct(ctx context.Context, rows []int) ([]float32, error) {
	x, err := e.run(ctx, e.output, rows)
	for i, v := range x {
		x[i] = v*float32(e.unit) + e.origin[i%len(e.origin)]
	}
	return x, err
}
