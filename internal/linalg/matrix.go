// Package linalg is dense linear algebra for the closed-form stages and the scores.
//
// Large products run on GoMLX's CPU kernels, which are many times faster than gonum's; small
// factorisations are gonum's.
package linalg

import (
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"
)

// Matrix is row-major.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
}

// Of views data as rows of the given length.
func Of(data []float32, cols int) Matrix {
	return Matrix{Rows: len(data) / cols, Cols: cols, Data: data}
}

// Row returns a view of one row.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// Slice returns a view of rows first to end-1, or as many of them as there are.
func (m Matrix) Slice(first, end int) Matrix {
	end = min(end, m.Rows)
	return Of(m.Data[first*m.Cols:end*m.Cols], m.Cols)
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
	return Matrix{Rows: raw.Rows, Cols: raw.Cols, Data: Convert[float32](raw.Data)}
}

// Convert copies numbers into another type.
func Convert[To, From float32 | float64 | int32 | int](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}
