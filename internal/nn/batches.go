package nn

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// Tensor returns a copy of the values in a shape.
func Tensor[T float32 | int32](values []T, dims ...int) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

// Normals returns standard normal numbers.
func Normals(rng *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	FillNormal(rng, values)
	return values
}

// FillNormal overwrites values with standard normal numbers.
func FillNormal(rng *rand.Rand, values []float32) {
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
}

// InBatches computes batches of rows on all cores, and joins the results in order.
func InBatches(
	ctx context.Context, rows []int, size int, compute func(rows []int) ([]float32, error),
) ([]float32, error) {
	batches := slices.Collect(slices.Chunk(rows, size))
	results := make([][]float32, len(batches))
	err := parallel.For(ctx, len(batches), func(i int) error {
		result, err := compute(batches[i])
		results[i] = result
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(results...), nil
}
