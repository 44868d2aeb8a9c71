package device

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// opener opens the backend of one device.
type opener = func() (compute.Backend, error)

// proven returns a function that opens a backend once, and gives it out only if it computes.
// Opening alone proves little, because CUDA loads cuBLAS and each group of kernels only when a
// graph first needs them.
func proven(open opener) opener {
	return sync.OnceValues(func() (compute.Backend, error) { return openAndProbe(open) })
}

func openAndProbe(open opener) (compute.Backend, error) {
	var backend compute.Backend
	err := guarded(func() (err error) {
		backend, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	err = guarded(func() error { return probe(backend) })
	if err != nil {
		release(backend)
		return nil, fmt.Errorf("it loads, but failed a test calculation: %w", err)
	}
	return backend, nil
}

// release frees the memory of a broken GPU for other programs. A failure to do so is ignored,
// since it says nothing new about the GPU.
func release(backend compute.Backend) {
	_ = guarded(func() error {
		backend.Finalize()
		return nil
	})
}

// patience is how long a device may take to open, or to do the test calculation. It is long because
// the device compiles its first kernels then.
const patience = 2 * time.Minute

// guarded calls f and returns its panic as an error, since GoMLX reports many failures that way.
// It also stops waiting for a driver that hangs, whose call cannot be ended.
func guarded(f func() error) error {
	returned := make(chan error, 1)
	go func() {
		defer func() {
			if thrown := recover(); thrown != nil {
				returned <- fmt.Errorf("%v", thrown)
			}
		}()
		returned <- f()
	}()
	select {
	case err := <-returned:
		return err
	case <-time.After(patience):
		return fmt.Errorf("it gave no answer in %v", patience)
	}
}

// probe is the test calculation. It computes |a|·b, which takes an element-wise kernel and a matrix
// product, and checks the answer. The matrices are inputs and not constants, so that no compiler
// can work the answer out on the host.
func probe(backend compute.Backend) error {
	const size = 16
	a := make([]float32, size*size)
	b := make([]float32, size*size)
	for i := range a {
		a[i] = float32(i%7 - 3)
		b[i] = float32(i%5 - 1)
	}
	got, err := absTimes(backend, a, b, size)
	if err != nil {
		return err
	}
	for i := range size * size {
		row, column := i/size, i%size
		want := 0.0
		for k := range size {
			want += math.Abs(float64(a[row*size+k])) * float64(b[k*size+column])
		}
		// Sums of small whole numbers are exact in any order, so no tolerance is needed.
		if float64(got[i]) != want {
			return fmt.Errorf("it gave the wrong answer, %v for %v", got[i], want)
		}
	}
	return nil
}

// absTimes returns |a|·b for two square matrices.
func absTimes(backend compute.Backend, a, b []float32, size int) ([]float32, error) {
	program, err := graph.NewExec(backend, func(a, b *graph.Node) *graph.Node {
		return graph.MatMul(graph.Abs(a), b)
	})
	if err != nil {
		return nil, err
	}
	defer program.Finalize()
	left := tensors.FromFlatDataAndDimensions(a, size, size)
	defer free(left)
	right := tensors.FromFlatDataAndDimensions(b, size, size)
	defer free(right)
	product, err := program.Call1(left, right)
	if err != nil {
		return nil, err
	}
	defer free(product)
	return tensors.CopyFlatData[float32](product)
}

// free releases a tensor. It ignores the error, because a device that cannot do this has failed the
// calculation too, with a more telling error.
func free(t *tensors.Tensor) { _ = t.FinalizeAll() }
