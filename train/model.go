package train

import (
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/ldfpg/ldfpg/internal/device"
)

// Model is a set of variables on a device, and the programs compiled against them.
type Model struct {
	backend  compute.Backend
	store    *model.Store
	given    *Weights
	programs []*Program
	// In an untrained model, variables that were not given start from the seed.
	untrained bool
	seed      int64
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

// openUntrained is Open for a training, in which the given weights may lack variables.
func openUntrained(deviceName string, given *Weights, seed int64) (*Model, error) {
	m, err := Open(deviceName, given)
	if err != nil {
		return nil, err
	}
	m.untrained = true
	m.seed = seed
	// GoMLX's own layers draw their starting values from this state. Its seed is never zero.
	layerSeed := Random(seed, "layers", 0).Int64() | 1
	if err := m.store.SetRNGStateFromSeed(layerSeed); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// loader starts a variable from the given weights when a graph first asks for it.
type loader struct{ given *Weights }

func (l loader) LoadVariable(_ *model.Store, path string) (*tensors.Tensor, bool) {
	t, ok := l.given.Tensors[strings.TrimPrefix(path, "/")]
	if !ok {
		return nil, false
	}
	return must(t.LocalClone()), true
}

func (loader) DeleteVariable(*model.Store, string) error { return nil }

// isRandomState reports whether a variable is the state of GoMLX's random numbers.
func isRandomState(name string) bool { return strings.HasPrefix(name, "#") }

// Close frees the device's memory, which on the CPU too lies outside Go's heap.
func (m *Model) Close() {
	for _, p := range m.programs {
		p.exec.Finalize()
	}
	m.store.Finalize()
}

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
		onDevice, err := v.Value()
		if err != nil {
			return nil, err
		}
		onHost, err := onDevice.LocalClone()
		if err != nil {
			return nil, err
		}
		w.Tensors[name] = onHost
	}
	return w, nil
}
