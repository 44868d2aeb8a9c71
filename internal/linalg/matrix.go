// Package linalg is dense linear algebra for the closed-form stages and the scores.
//
// Large products run on GoMLX's CPU kernels, which are many times faster than gonum's; small
// factorisations are gonum's.
package linalg

import (
	"errors"
	"sync"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/ldfpg/ldfpg/internal/device"
)

// Matrix is row-major.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Matrix{rows, cols, make([]float32, rows*cols)} }

// Of views data as rows of the given length.
func Of(data []float32, cols int) Matrix { return Matrix{len(data) / cols, cols, data} }

// Row returns a view of one row.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// Slice returns a view of rows first to end-1, or as many of them as there are.
func (m Matrix) Slice(first, end int) Matrix {
	return Of(m.Data[first*m.Cols:min(end, m.Rows)*m.Cols], m.Cols)
}

// Select returns a copy of some rows.
func (m Matrix) Select(rows []int) Matrix {
	out := New(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// Add adds o to m in place.
func (m Matrix) Add(o Matrix) {
	for i, v := range o.Data {
		m.Data[i] += v
	}
}

// SubRow subtracts a vector from every row in place.
func (m Matrix) SubRow(v []float32) {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			row[j] -= v[j]
		}
	}
}

// SquaredNorms returns the squared length of each row.
func (m Matrix) SquaredNorms() []float32 {
	norms := make([]float32, m.Rows)
	for i := range norms {
		row := blas32.Vector{N: m.Cols, Inc: 1, Data: m.Row(i)}
		norms[i] = float32(blas32.DDot(row, row))
	}
	return norms
}

// Dense returns a copy in float64.
func (m Matrix) Dense() *mat.Dense { return mat.NewDense(m.Rows, m.Cols, Convert[float64](m.Data)) }

// FromDense returns a copy in float32.
func FromDense(d mat.Matrix) Matrix {
	raw := mat.DenseCopyOf(d).RawMatrix()
	return Matrix{raw.Rows, raw.Cols, Convert[float32](raw.Data)}
}

// Convert copies numbers into another type.
func Convert[To, From float32 | float64 | int32 | int](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

// Mul returns a b.
func Mul(a, b Matrix) (Matrix, error) { return product(plain, a, b) }

// MulT returns a bᵀ: the scalar product of every row of a with every row of b.
func MulT(a, b Matrix) (Matrix, error) { return product(rowByRow, a, b) }

// Gram returns aᵀ a.
func Gram(a Matrix) (Matrix, error) { return product(columnByColumn, a, a) }

var plain, rowByRow, columnByColumn = kernel("ik,kj->ij"), kernel("ik,jk->ij"), kernel("ki,kj->ij")

func kernel(equation string) func() (*graph.Exec, error) {
	return sync.OnceValues(func() (*graph.Exec, error) {
		backend, err := device.Backend(device.CPU)
		if err != nil {
			return nil, err
		}
		exec, err := graph.NewExec(backend, func(a, b *graph.Node) *graph.Node { return graph.Einsum(equation, a, b) })
		if err != nil {
			return nil, err
		}
		return exec.SetMaxCache(-1), nil
	})
}

func product(compile func() (*graph.Exec, error), a, b Matrix) (Matrix, error) {
	exec, err := compile()
	if err != nil {
		return Matrix{}, err
	}
	left := tensors.FromFlatDataAndDimensions(a.Data, a.Rows, a.Cols)
	right := tensors.FromFlatDataAndDimensions(b.Data, b.Rows, b.Cols)
	out, err := exec.Call(left, right)
	if err != nil {
		return Matrix{}, err
	}
	data, err := tensors.CopyFlatData[float32](out[0])
	result := Of(data, out[0].Shape().Dim(1))
	return result, errors.Join(err, left.FinalizeAll(), right.FinalizeAll(), out[0].FinalizeAll())
}
