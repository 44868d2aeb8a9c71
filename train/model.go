package train

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/ldfpg/ldfpg/internal/device"
)

// Model is a set of variables on a device, and the programs compiled against them.
type Model struct {
	backend  compute.Backend
	store    *model.Store
	given    *Weights
	programs []*Program
	fresh    bool // variables that were not given start from the seed
	seed     int64
}

// Open puts trained weights on a device ("cpu", "cuda" or "xla"). Close the model when done.
func Open(deviceName string, weights *Weights) (*Model, error) {
	backend, err := device.Backend(deviceName)
	if err != nil {
		return nil, err
	}
	m := &Model{backend: backend, store: model.NewStore(), given: weights}
	m.store.SetLoader(loader{weights})
	return m, nil
}

// loader starts a variable from the given weights when a graph first asks for it.
type loader struct{ *Weights }

func (l loader) LoadVariable(_ *model.Store, path string) (*tensors.Tensor, bool) {
	t, ok := l.Tensors[strings.TrimPrefix(path, "/")]
	if !ok {
		return nil, false
	}
	return must(t.LocalClone()), true
}

func (loader) DeleteVariable(*model.Store, string) error { return nil }

func isRandomState(name string) bool { return strings.HasPrefix(name, "#") }

// Close frees the device's memory, which on the CPU too lies outside Go's heap.
func (m *Model) Close() {
	for _, p := range m.programs {
		p.exec.Finalize()
	}
	m.store.Finalize()
}

func (m *Model) learning(g *graph.Graph) bool { return m.store.IsTraining(g) }

// Weights returns what the model was given, with every variable at its present value.
func (m *Model) Weights() (*Weights, error) { return m.weights(func(string) bool { return true }) }

func (m *Model) weights(wanted func(name string) bool) (*Weights, error) {
	w := NewWeights()
	w.Add("", m.given)
	for v := range m.store.IterVariables() {
		name := strings.TrimPrefix(v.Path(), "/")
		if !wanted(name) {
			continue
		}
		value, err := v.Value()
		if err != nil {
			return nil, err
		}
		if w.Tensors[name], err = value.LocalClone(); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Function builds a graph from its inputs.
type Function func(n Net, inputs []*graph.Node) []*graph.Node

// Program is a function of a model. It is compiled for each shape of input that it meets.
type Program struct{ exec *model.Exec }

// Compile returns the program of a function, in evaluation mode.
func (m *Model) Compile(f Function) *Program { return m.compile(f, false) }

// CompileTraining is Compile in training mode. The function updates running statistics, but no weight.
func (m *Model) CompileTraining(f Function) *Program { return m.compile(f, true) }

func (m *Model) compile(f Function, training bool) *Program {
	p := &Program{model.MustNewExec(m.backend, m.store, func(_ *model.Scope, inputs []*graph.Node) []*graph.Node {
		g := inputs[0].Graph()
		m.store.SetTraining(g, training)
		return f(Net{model: m, graph: g, training: training}, inputs)
	})}
	p.exec.SetMaxCache(-1) // callers bound the shapes
	m.programs = append(m.programs, p)
	return p
}

// Call runs the program. Its outputs stay on the device, and are the caller's to Free.
func (p *Program) Call(inputs ...*tensors.Tensor) (outputs []*tensors.Tensor, err error) {
	args := make([]any, len(inputs))
	for i, t := range inputs {
		args[i] = t
	}
	if thrown := exceptions.TryCatch[error](func() { outputs, err = p.exec.Call(args...) }); thrown != nil {
		err = thrown
	}
	return outputs, err
}

// Floats runs a program with one float32 output, returns its values, and frees the inputs.
func (p *Program) Floats(inputs ...*tensors.Tensor) ([]float32, error) {
	outputs, err := p.Call(inputs...)
	if err != nil {
		return nil, err
	}
	if len(outputs) != 1 {
		return nil, fmt.Errorf("the program has %d outputs, not one", len(outputs))
	}
	values, err := tensors.CopyFlatData[float32](outputs[0])
	return values, errors.Join(err, Free(outputs...), Free(inputs...))
}

// Free releases tensors at once, rather than when the garbage collector comes by.
func Free(all ...*tensors.Tensor) (err error) {
	for _, t := range all {
		err = errors.Join(err, t.FinalizeAll())
	}
	return err
}
