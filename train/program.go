package train

import (
	"errors"
	"fmt"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/support/exceptions"
)

// Function builds a graph from its inputs.
type Function func(n Net, inputs []*graph.Node) []*graph.Node

// Program is a function of a model. It is compiled for each shape of input that it meets.
type Program struct{ exec *model.Exec }

// Compile returns the program of a function, in evaluation mode.
func (m *Model) Compile(f Function) *Program { return m.compile(f, false) }

// CompileTraining is Compile in training mode. The function updates running statistics, but no weight.
func (m *Model) CompileTraining(f Function) *Program { return m.compile(f, true) }

func (m *Model) compile(f Function, training bool) *Program {
	build := func(_ *model.Scope, inputs []*graph.Node) []*graph.Node {
		g := inputs[0].Graph()
		m.store.SetTraining(g, training)
		return f(Net{model: m, graph: g, training: training}, inputs)
	}
	p := &Program{exec: model.MustNewExec(m.backend, m.store, build)}
	p.exec.SetMaxCache(-1) // The cache needs no limit, because callers use only a few shapes.
	m.programs = append(m.programs, p)
	return p
}

// Call runs the program. Its outputs stay on the device, and are the caller's to Free.
func (p *Program) Call(inputs ...*tensors.Tensor) ([]*tensors.Tensor, error) {
	args := make([]any, len(inputs))
	for i, t := range inputs {
		args[i] = t
	}
	var outputs []*tensors.Tensor
	// GoMLX panics with an error while it builds a graph, and returns one while it runs it.
	err := exceptions.TryCatch[error](func() { outputs = must(p.exec.Call(args...)) })
	return outputs, err
}

// Consume is Call, and then frees the inputs.
func (p *Program) Consume(inputs ...*tensors.Tensor) ([]*tensors.Tensor, error) {
	outputs, err := p.Call(inputs...)
	if err != nil {
		return nil, err
	}
	return outputs, Free(inputs...)
}

// Floats runs a program with one float32 output, returns its values, and frees the inputs.
func (p *Program) Floats(inputs ...*tensors.Tensor) ([]float32, error) {
	outputs, err := p.Consume(inputs...)
	if err != nil {
		return nil, err
	}
	if len(outputs) != 1 {
		return nil, fmt.Errorf("the program has %d outputs, not one", len(outputs))
	}
	values, err := tensors.CopyFlatData[float32](outputs[0])
	if err != nil {
		return nil, err
	}
	return values, Free(outputs...)
}

// Free releases tensors at once, rather than when the garbage collector comes by.
func Free(all ...*tensors.Tensor) error {
	var failures error
	for _, t := range all {
		failures = errors.Join(failures, t.FinalizeAll())
	}
	return failures
}
