package linalg

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// KMeans returns k centres for the rows of points. It makes a greedy k-means++ start, and then
// runs Lloyd's iterations.
func KMeans(ctx context.Context, points Matrix, k int, rng *rand.Rand) (Matrix, error) {
	const iterations = 40
	centres, err := seedCentres(points, k, rng)
	if err != nil {
		return Matrix{}, err
	}
	var before []int
	for range iterations {
		labels, err := Assign(points, centres)
		if err != nil {
			return Matrix{}, err
		}
		if slices.Equal(labels, before) {
			break
		}
		moveToMeans(centres, points, labels)
		before = labels
		if err := ctx.Err(); err != nil {
			return Matrix{}, err
		}
	}
	return centres, nil
}

// moveToMeans puts each centre at the mean of its points. A centre without points stays.
func moveToMeans(centres, points Matrix, labels []int) {
	sums := New(centres.Rows, centres.Cols)
	counts := make([]float32, centres.Rows)
	for row, label := range labels {
		sums.Slice(label, label+1).Add(points.Slice(row, row+1))
		counts[label]++
	}
	for label, count := range counts {
		if count == 0 {
			continue
		}
		centre := centres.Row(label)
		for j, sum := range sums.Row(label) {
			centre[j] = sum / count
		}
	}
}

// Assign returns the nearest centre of each point.
func Assign(points, centres Matrix) ([]int, error) {
	distances, err := SquaredDistances(points, centres)
	if err != nil {
		return nil, err
	}
	labels := make([]int, distances.Rows)
	for i := range labels {
		row := distances.Row(i)
		labels[i] = slices.Index(row, slices.Min(row))
	}
	return labels, nil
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
	centres := New(k, points.Cols)
	draws := New(2+int(math.Log(float64(k))), points.Cols)
	// nearest is each point's squared distance from the centres so far.
	nearest := slices.Repeat([]float64{math.MaxFloat32}, points.Rows)
	cumulative := make([]float64, points.Rows)
	for c := range k {
		floats.CumSum(cumulative, nearest)
		total := cumulative[points.Rows-1]
		for i := range draws.Rows {
			drawn, _ := slices.BinarySearch(cumulative, rng.Float64()*total)
			copy(draws.Row(i), points.Row(drawn))
		}
		distances, err := SquaredDistances(draws, points)
		if err != nil {
			return Matrix{}, err
		}
		best := bestDraw(distances, nearest)
		copy(centres.Row(c), draws.Row(best))
		for i, distance := range distances.Row(best) {
			nearest[i] = min(nearest[i], float64(distance))
		}
	}
	return centres, nil
}

// bestDraw returns the draw that, as a further centre, leaves the points nearest to a centre.
// The distances have a row for each draw.
func bestDraw(distances Matrix, nearest []float64) int {
	costs := make([]float64, distances.Rows)
	for draw := range costs {
		for i, distance := range distances.Row(draw) {
			costs[draw] += min(nearest[i], float64(distance))
		}
	}
	return floats.MinIdx(costs)
}
