package linalg

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// KMeans returns k centres for the rows of points: a greedy k-means++ start, then Lloyd's iterations.
func KMeans(ctx context.Context, points Matrix, k int, rng *rand.Rand) (Matrix, error) {
	const iterations = 40
	centres, err := seedCentres(points, k, rng)
	var labels, before []int
	for i := 0; i < iterations && err == nil; i++ {
		if labels, err = Assign(points, centres); err != nil || slices.Equal(labels, before) {
			break
		}
		sums, counts := New(k, points.Cols), make([]float32, k)
		for row, label := range labels {
			sums.Slice(label, label+1).Add(points.Slice(row, row+1))
			counts[label]++
		}
		for at, sum := range sums.Data {
			if n := counts[at/sums.Cols]; n > 0 {
				centres.Data[at] = sum / n
			}
		}
		before, err = labels, ctx.Err()
	}
	return centres, err
}

// Assign returns the nearest centre of each point.
func Assign(points, centres Matrix) ([]int, error) {
	distances, err := SquaredDistances(points, centres)
	labels := make([]int, distances.Rows)
	for i := range labels {
		labels[i] = slices.Index(distances.Row(i), slices.Min(distances.Row(i)))
	}
	return labels, err
}

// SquaredDistances returns the squared distance from every row of a to every row of b.
// For precision, both should lie around the origin.
func SquaredDistances(a, b Matrix) (Matrix, error) {
	out, err := MulT(a, b)
	if err != nil {
		return Matrix{}, err
	}
	left, right := a.SquaredNorms(), b.SquaredNorms()
	for i := range out.Rows {
		row := out.Row(i)
		for j, dot := range row {
			row[j] = max(0, left[i]+right[j]-2*dot)
		}
	}
	return out, nil
}

// seedCentres draws each centre far from those before it, keeping the best of a few draws.
func seedCentres(points Matrix, k int, rng *rand.Rand) (Matrix, error) {
	centres, draws := New(k, points.Cols), New(2+int(math.Log(float64(k))), points.Cols)
	nearest, cumulative := slices.Repeat([]float64{math.MaxFloat32}, points.Rows), make([]float64, points.Rows)
	for c := range k {
		floats.CumSum(cumulative, nearest)
		for i := range draws.Rows {
			at, _ := slices.BinarySearch(cumulative, rng.Float64()*cumulative[points.Rows-1])
			copy(draws.Row(i), points.Row(at))
		}
		distances, err := SquaredDistances(draws, points)
		if err != nil {
			return Matrix{}, err
		}
		costs := make([]float64, draws.Rows)
		for at, d := range distances.Data {
			costs[at/points.Rows] += min(nearest[at%points.Rows], float64(d))
		}
		best := floats.MinIdx(costs)
		copy(centres.Row(c), draws.Row(best))
		for i, d := range distances.Row(best) {
			nearest[i] = min(nearest[i], float64(d))
		}
	}
	return centres, nil
}
