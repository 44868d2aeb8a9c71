package linalg

import (
	"errors"
	"sync"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/device"
)

// Mul returns a b.
func Mul(a, b Matrix) (Matrix, error) { return rowByColumn.multiply(a, b) }

// MulT returns a bᵀ: the scalar product of every row of a with every row of b.
func MulT(a, b Matrix) (Matrix, error) { return rowByRow.multiply(a, b) }

// Gram returns aᵀ a.
func Gram(a Matrix) (Matrix, error) { return columnByColumn.multiply(a, a) }

var (
	rowByColumn    = newKernel("ik,kj->ij")
	rowByRow       = newKernel("ik,jk->ij")
	columnByColumn = newKernel("ki,kj->ij")
)

// kernel returns the program for one kind of product, which it builds on first use.
type kernel func() (*graph.Exec, error)

func newKernel(equation string) kernel {
	const everyShape = -1 // keeps the compiled program for each shape, without a limit
	einsum := func(a, b *graph.Node) *graph.Node { return graph.Einsum(equation, a, b) }
	return sync.OnceValues(func() (*graph.Exec, error) {
		backend, err := device.Backend(device.CPU)
		if err != nil {
			return nil, err
		}
		program, err := graph.NewExec(backend, einsum)
		if err != nil {
			return nil, err
		}
		return program.SetMaxCache(everyShape), nil
	})
}

func (k kernel) multiply(a, b Matrix) (Matrix, error) {
	program, err := k()
	if err != nil {
		return Matrix{}, err
	}
	left := tensors.FromFlatDataAndDimensions(a.Data, a.Rows, a.Cols)
	right := tensors.FromFlatDataAndDimensions(b.Data, b.Rows, b.Cols)
	product, err := program.Call1(left, right)
	if err != nil {
		return Matrix{}, err
	}
	data, err := tensors.CopyFlatData[float32](product)
	if err != nil {
		return Matrix{}, err
	}
	result := Of(data, product.Shape().Dim(1))
	return result, errors.Join(left.FinalizeAll(), right.FinalizeAll(), product.FinalizeAll())
}
