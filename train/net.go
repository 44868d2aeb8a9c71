package train

import (
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"
)

// Random returns the stream of random numbers for a seed, a purpose and a position, such as a step.
// Nothing carries over between positions, so work can resume anywhere and end the same.
func Random(seed int64, purpose string, position int) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(purpose))
	mix := rand.NewPCG(uint64(seed), hash.Sum64())
	mix.Seed(mix.Uint64(), uint64(position))
	return rand.New(rand.NewPCG(mix.Uint64(), mix.Uint64()))
}

// Init gives the starting value of element i of a variable.
type Init func(rng *rand.Rand, i int) float64

// Fill starts every element at one value.
func Fill(value float64) Init { return func(*rand.Rand, int) float64 { return value } }

// Normal draws from a normal distribution around zero.
func Normal(deviation float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return deviation * rng.NormFloat64() }
}

// Uniform draws from -bound to bound.
func Uniform(bound float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return bound * (2*rng.Float64() - 1) }
}

// Net hands a model's variables to a graph that is being built. Its methods panic on misuse, as
// GoMLX's do, and the Program that builds the graph returns that as an error.
type Net struct {
	model    *Model
	graph    *graph.Graph
	prefix   string
	training bool
}

// In returns the net of a named part.
func (n Net) In(name string) Net {
	n.prefix = path.Join(n.prefix, name)
	return n
}

// Frozen returns a net whose variables do not learn, in evaluation mode.
func (n Net) Frozen() Net {
	n.training = false
	return n
}

// Training reports whether the graph is a training step.
func (n Net) Training() bool { return n.training }

// Graph returns the graph being built.
func (n Net) Graph() *graph.Graph { return n.graph }

// Scope returns the GoMLX scope, for its ready-made layers. Their variables are trained and stored like any other.
func (n Net) Scope() *model.Scope { return n.model.store.Scope("/" + n.prefix) }

// Param returns a variable that learns.
func (n Net) Param(name string, init Init, dims ...int) *graph.Node {
	v := n.variable(name, init, dims)
	if n.model.learning(n.graph) {
		v.SetTrainable(n.training)
	}
	return v.NodeValue(n.graph)
}

// State returns a variable that the graph updates itself, such as a running mean.
func (n Net) State(name string, init Init, dims ...int) *model.Variable {
	return n.variable(name, init, dims).SetTrainable(false)
}

// Fixed returns a tensor that the model was given and never changes.
func (n Net) Fixed(name string) *graph.Node {
	name = path.Join(n.prefix, name)
	t, ok := n.model.given.Tensors[name]
	if !ok {
		exceptions.Panicf("the weights lack %s", name)
	}
	// As a constant, the CPU backend packs it for its matrix kernels once.
	return graph.ConstTensor(n.graph, must(t.LocalClone()))
}

func (n Net) variable(name string, init Init, dims []int) *model.Variable {
	name = path.Join(n.prefix, name)
	v := n.model.store.GetVariable("/" + name)
	if v == nil {
		v = must(n.model.store.CreateVariable("/"+name, n.model.startingValue(name, init, dims)))
	}
	if !slices.Equal(v.Shape().Dimensions, dims) {
		exceptions.Panicf("the weights do not match the model: %s has shape %v, not %v", name, v.Shape().Dimensions, dims)
	}
	return v
}

func (m *Model) startingValue(name string, init Init, dims []int) *tensors.Tensor {
	if !m.fresh {
		exceptions.Panicf("the weights do not match the model: they lack %s", name)
	}
	size := 1
	for _, d := range dims {
		size *= d
	}
	values, rng := make([]float32, size), Random(m.seed, name, 0)
	for i := range values {
		values[i] = float32(init(rng, i))
	}
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
