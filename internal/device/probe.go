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

// proven returns a function that opens a backend once, and gives it out only if it computes. That it opens says
// little: CUDA loads cuBLAS and each group of kernels when a graph first needs them.
func proven(open func() (compute.Backend, error)) func() (compute.Backend, error) {
	return sync.OnceValues(func() (compute.Backend, error) {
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
			// This frees the GPU's memory for others. A broken backend may fail at that too, which adds nothing.
			_ = guarded(func() error {
				backend.Finalize()
				return nil
			})
			return nil, fmt.Errorf("it loads, but failed a test calculation: %w", err)
		}
		return backend, nil
	})
}

// patience is how long a device may take to open or to compute a little. Its first kernels are compiled then.
const patience = 2 * time.Minute

// guarded returns a panic as an error, as GoMLX reports many failures that way. It also gives up on a driver
// that hangs, whose call cannot be ended.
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

// probe computes |a|·b on a backend, which takes an element-wise kernel and a matrix product, and checks the answer.
// The matrices are inputs and not constants, so that no compiler can work it out on the host.
func probe(backend compute.Backend) error {
	const size = 16
	a, b := make([]float32, size*size), make([]float32, size*size)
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
		if float64(got[i]) != want { // small whole numbers are exact in any order of summing
			return fmt.Errorf("it gave the wrong answer, %v for %v", got[i], want)
		}
	}
	return nil
}

// absTimes returns |a|·b for two square matrices.
func absTimes(backend compute.Backend, a, b []float32, size int) ([]float32, error) {
	program, err := graph.NewExec(backend, func(a, b *graph.Node) *graph.Node { return graph.MatMul(graph.Abs(a), b) })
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

// free releases a tensor. A device that cannot do that has failed the calculation too, with a more telling error.
func free(t *tensors.Tensor) { _ = t.FinalizeAll() }
