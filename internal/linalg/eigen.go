package linalg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Eigen returns the eigenvalues of a symmetric matrix, largest first, and its eigenvectors as rows.
func Eigen(m mat.Matrix) ([]float64, *mat.Dense, error) {
	raw := mat.DenseCopyOf(m).RawMatrix()
	var eigen mat.EigenSym
	if sum := floats.Sum(raw.Data); math.IsNaN(sum-sum) || !eigen.Factorize(mat.NewSymDense(raw.Rows, raw.Data), true) {
		return nil, nil, errors.New("a covariance matrix is not finite")
	}
	values, rows := eigen.Values(nil), mat.NewDense(raw.Rows, raw.Rows, nil)
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	slices.Reverse(values)
	for i := range values {
		mat.Col(rows.RawRowView(i), len(values)-1-i, &columns)
	}
	return values, rows, nil
}

// Leading returns the rank largest eigenvalues of a size × size covariance C, and their eigenvectors
// as rows. It needs only apply, which multiplies rows by C, and calls it passes times (subspace
// iteration). Directions that C does not span come back as zeros.
func Leading(size, rank, passes int, apply func(Matrix) (Matrix, error)) ([]float64, Matrix, error) {
	const spare = 24 // extra directions, which speed up the convergence of the wanted ones
	image, rng := New(min(size, rank+spare), size), rand.New(rand.NewPCG(1, 1))
	for i := range image.Data {
		image.Data[i] = float32(rng.NormFloat64())
	}
	var basis Matrix
	var err error
	for range passes {
		if basis, err = orthonormal(image); err != nil {
			return nil, Matrix{}, err
		}
		if image, err = apply(basis); err != nil {
			return nil, Matrix{}, err
		}
	}
	projected, err := MulT(basis, image)
	if err != nil {
		return nil, Matrix{}, err
	}
	values, rotation, err := Eigen(projected.Dense())
	if err != nil {
		return nil, Matrix{}, err
	}
	vectors, err := Mul(FromDense(rotation).Slice(0, rank), basis)
	return values[:rank], vectors, err
}

// orthonormal works in float64, as the rows' Gram matrix has the square of their condition number.
func orthonormal(m Matrix) (Matrix, error) {
	rows := m.Dense()
	var gram, out mat.Dense
	gram.Mul(rows, rows.T())
	values, whiten, err := Eigen(&gram)
	if err != nil {
		return Matrix{}, err
	}
	for i, value := range values {
		scale := 0.0
		if value > 1e-12*values[0] {
			scale = 1 / math.Sqrt(value)
		}
		floats.Scale(scale, whiten.RawRowView(i))
	}
	out.Mul(whiten, rows)
	return FromDense(&out), nil
}

// Blocks yields a data set's rows, a block at a time, and can be run again.
type Blocks func(visit func(block Matrix) error) error

// Principal is Leading for the covariance about zero of rows that are too many to hold.
func Principal(rows Blocks, size, rank, passes int) ([]float64, Matrix, error) {
	count := 0
	values, vectors, err := Leading(size, rank, passes, func(basis Matrix) (Matrix, error) {
		sum := New(basis.Rows, size)
		count = 0
		return sum, rows(func(block Matrix) error {
			count += block.Rows
			weights, err := MulT(basis, block)
			if err != nil {
				return err
			}
			part, err := Mul(weights, block)
			sum.Add(part)
			return err
		})
	})
	floats.Scale(1/float64(count), values)
	return values, vectors, err
}
