package model

import (
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/train"
)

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

func (e *Encoder) paperForm() bool { return e.Form == "paper" }

// Task returns the training. Its loss is in Å² for each coordinate.
func (e *Encoder) Task(in Inputs) (train.Task, error) {
	const atomsInBatch = 3200
	given, err := NewWeights(e)
	if err != nil {
		return train.Task{}, err
	}
	d := in.Frames
	features := newFeatures(e, d)
	return train.Task{
		Train:      d.Frames.Train,
		HeldOut:    d.Frames.HeldOut,
		Given:      given,
		UsualBatch: max(2, atomsInBatch/len(d.Atoms)),
		Batch: func(rows []int, _ *rand.Rand) ([]*tensors.Tensor, error) {
			return features.batch(rows, true)
		},
		Loss: func(n train.Net, batch []*Node) *Node {
			return e.loss(n, e.graphsOf(batch), features.unit)
		},
	}, nil
}

// frameGraphs is a batch of frames, as one graph with a node for each atom of each frame.
type frameGraphs struct {
	features  *Node // [B·A, n]
	laplacian nn.Operator
}

// graphsOf names the tensors that features.batch made.
func (e *Encoder) graphsOf(batch []*Node) frameGraphs {
	edges := nn.Edges{Column: batch[1], K: e.Neighbours}
	if e.paperForm() {
		return frameGraphs{features: batch[0], laplacian: nn.SymmetricOperator(edges, batch[2])}
	}
	return frameGraphs{features: batch[0], laplacian: nn.MeanOperator(edges)}
}

func (e *Encoder) loss(n train.Net, graphs frameGraphs, unit float64) *Node {
	got := e.head(n, e.embed(n, graphs))
	want := Slice(graphs.features, AxisRange(), AxisRange(0, nn.Dim(got, 1)))
	return MulScalar(nn.MeanSquare(Sub(got, want)), unit*unit)
}

// embed returns a unit vector for each atom, [B·A, latent].
func (e *Encoder) embed(n train.Net, graphs frameGraphs) *Node {
	const hiddenLayers = 3
	x := graphs.features
	for layer := range hiddenLayers {
		x = e.convolve(n, layer, graphs.laplacian, x)
		if e.paperForm() && layer == hiddenLayers-1 {
			x = activation.Relu(x)
		} else {
			x = activation.LeakyReluWith(x, 0.01)
		}
		x = nn.BatchNorm(n.In(fmt.Sprint("norm", layer)), x, 0)
	}
	x = e.convolve(n, hiddenLayers, graphs.laplacian, x)
	squaredLength := ReduceAndKeep(Square(x), ReduceSum, 1)
	return Mul(x, Rsqrt(MaxScalar(squaredLength, 1e-24)))
}

func (e *Encoder) convolve(n train.Net, layer int, laplacian nn.Operator, x *Node) *Node {
	inputs := nn.Dim(x, 1)
	init := nn.UsualInit(e.Terms * inputs)
	if e.paperForm() {
		init = train.Uniform(math.Sqrt(6 / float64(inputs+e.Latent))) // Glorot's bound
	}
	return nn.Chebyshev(n.In(fmt.Sprint("conv", layer)), laplacian, x, e.Terms, e.Latent, init)
}

// head gives back the features that change from frame to frame.
func (e *Encoder) head(n train.Net, z *Node) *Node {
	if e.paperForm() {
		return nn.Linear(n.In("head"), z, positionFeatures)
	}
	// The gain lets unit vectors reach large displacements early in the training.
	const gain = 4
	return MulScalar(nn.Linear(n.In("head"), z, movingFeatures), gain)
}
