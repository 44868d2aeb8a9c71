package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	lower, upper := values[(len(values)-1)/2], values[len(values)/2]
	return (lower + upper) / 2
}

// normalised returns a copy of some counts that sums to 1.
func normalised(counts []float64) []float64 {
	probabilities := make([]float64, len(counts))
	return floats.ScaleTo(probabilities, 1/floats.Sum(counts), counts)
}

// safeSqrt is for a square that rounding may have taken just below zero.
func safeSqrt(square float64) float64 { return math.Sqrt(max(0, square)) }

// rootMean returns the root mean square of values that are already squared.
func rootMean(squares []float64) float64 { return safeSqrt(stat.Mean(squares, nil)) }

func rootMeanSquare(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v * v
	}
	return math.Sqrt(sum / float64(len(values)))
}

func meanSquaredDifference(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		difference := a[i] - b[i]
		sum += difference * difference
	}
	return sum / float64(len(a))
}

func degrees(radians float64) float64 { return radians * 180 / math.Pi }
