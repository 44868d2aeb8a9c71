package linalg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var errNotFinite = errors.New("a covariance matrix is not finite")

// Eigen returns the eigenvalues of a symmetric matrix, largest first, and its eigenvectors as rows.
func Eigen(m mat.Matrix) ([]float64, *mat.Dense, error) {
	raw := mat.DenseCopyOf(m).RawMatrix()
	if sum := floats.Sum(raw.Data); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, nil, errNotFinite
	}
	const withVectors = true
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(raw.Rows, raw.Data), withVectors) {
		return nil, nil, errNotFinite
	}

	// gonum puts the smallest first, and gives the vectors as columns.
	values := eigen.Values(nil)
	slices.Reverse(values)
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	rows := mat.NewDense(raw.Rows, raw.Rows, nil)
	for i := range values {
		mat.Col(rows.RawRowView(i), len(values)-1-i, &columns)
	}
	return values, rows, nil
}

// Leading returns the rank largest eigenvalues of a size × size covariance C, and their
// eigenvectors as rows. It needs only apply, which multiplies rows by C, and calls it passes times
// (subspace iteration). Directions that C does not span come back as zeros.
func Leading(
	size, rank, passes int, apply func(Matrix) (Matrix, error),
) ([]float64, Matrix, error) {
	const spare = 24 // extra directions, which speed up the convergence of the wanted ones
	image := randomRows(min(size, rank+spare), size)
	var basis Matrix
	for range passes {
		var err error
		basis, err = orthonormal(image)
		if err != nil {
			return nil, Matrix{}, err
		}
		image, err = apply(basis)
		if err != nil {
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
	if err != nil {
		return nil, Matrix{}, err
	}
	return values[:rank], vectors, nil
}

// randomRows returns normal deviates. They are the same on every call, so that results repeat.
func randomRows(rows, cols int) Matrix {
	rng := rand.New(rand.NewPCG(1, 1))
	m := New(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return m
}

// orthonormal returns orthonormal rows with the span of m's rows, and zeros for the rest. It works
// in float64, because the rows' Gram matrix has the square of their condition number.
func orthonormal(m Matrix) (Matrix, error) {
	const negligible = 1e-12 // relative to the largest eigenvalue
	rows := m.Dense()
	var gram mat.Dense
	gram.Mul(rows, rows.T())
	values, whitening, err := Eigen(&gram)
	if err != nil {
		return Matrix{}, err
	}
	for i, value := range values {
		scale := 0.0
		if value > negligible*values[0] {
			scale = 1 / math.Sqrt(value)
		}
		floats.Scale(scale, whitening.RawRowView(i))
	}
	var whitened mat.Dense
	whitened.Mul(whitening, rows)
	return FromDense(&whitened), nil
}

// Blocks yields a data set's rows, a block at a time, and can be called again.
type Blocks func(visit func(block Matrix) error) error

// Principal is Leading for the covariance about zero of rows that are too many to hold.
func Principal(rows Blocks, size, rank, passes int) ([]float64, Matrix, error) {
	var count int
	timesScatter := func(basis Matrix) (product Matrix, err error) {
		product, count, err = rows.timesScatter(basis)
		return product, err
	}
	values, vectors, err := Leading(size, rank, passes, timesScatter)
	if err != nil {
		return nil, Matrix{}, err
	}
	floats.Scale(1/float64(count), values)
	return values, vectors, nil
}

// timesScatter returns basis Xᵀ X, where X is all the rows, and the number of those rows.
func (rows Blocks) timesScatter(basis Matrix) (sum Matrix, count int, err error) {
	sum = New(basis.Rows, basis.Cols)
	err = rows(func(block Matrix) error {
		weights, err := MulT(basis, block)
		if err != nil {
			return err
		}
		part, err := Mul(weights, block)
		if err != nil {
			return err
		}
		sum.Add(part)
		count += block.Rows
		return nil
	})
	return sum, count, err
}
