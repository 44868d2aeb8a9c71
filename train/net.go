package train

import (
	"path"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"
)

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

// Scope returns the GoMLX scope, for its ready-made layers. Their variables are trained and stored like
// any other.
func (n Net) Scope() *model.Scope { return n.model.store.Scope("/" + n.prefix) }

// Param returns a variable that learns.
func (n Net) Param(name string, init Init, dims ...int) *graph.Node {
	v := n.variable(name, init, dims)
	// Only the graph of a training step says what learns. An evaluation must leave that as it is.
	if n.model.store.IsTraining(n.graph) {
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
	// It is a constant, so that the CPU backend packs it for its matrix kernels only once.
	return graph.ConstTensor(n.graph, must(t.LocalClone()))
}

func (n Net) variable(name string, init Init, dims []int) *model.Variable {
	name = path.Join(n.prefix, name)
	v := n.model.store.GetVariable("/" + name)
	if v == nil {
		value := n.model.startingValue(name, init, dims)
		v = must(n.model.store.CreateVariable("/"+name, value))
	}
	if found := v.Shape().Dimensions; !slices.Equal(found, dims) {
		exceptions.Panicf("the weights do not match the model: %s has shape %v, not %v", name, found, dims)
	}
	return v
}

func (m *Model) startingValue(name string, init Init, dims []int) *tensors.Tensor {
	if !m.untrained {
		exceptions.Panicf("the weights do not match the model: they lack %s", name)
	}
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	rng := Random(m.seed, name, 0)
	values := make([]float32, size)
	for i := range values {
		values[i] = float32(init(rng, i))
	}
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

// must panics with an error. It is for code whose caller catches GoMLX's own panics.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
