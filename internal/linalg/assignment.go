package linalg

import (
	"math"
	"slices"
)

// MatchingCost returns the least total cost of pairing each row of a square matrix with a column of
// its own. It adds one row at a time along a shortest augmenting path, in O(n³) at worst.
func MatchingCost(cost Matrix) float64 {
	n := cost.Rows
	price, owner := make([]float64, n), slices.Repeat([]int{-1}, n) // of each column
	distance, previous, open := make([]float64, n), make([]int, n), make([]int, n)
	for start := range n {
		for j := range n {
			distance[j], open[j] = math.Inf(1), j
		}
		// open[:left] are the columns not yet reached.
		left, row, column, offset := n, start, -1, 0.0
		for row >= 0 {
			costs, best, least := cost.Row(row), 0, math.Inf(1)
			for k, j := range open[:left] {
				if d := offset + float64(costs[j]) - price[j]; d < distance[j] {
					distance[j], previous[j] = d, column
				}
				if distance[j] < least {
					best, least = k, distance[j]
				}
			}
			left--
			column = open[best]
			open[best], open[left] = open[left], column
			if row = owner[column]; row >= 0 {
				offset = least - (float64(cost.Row(row)[column]) - price[column])
			}
		}
		for _, j := range open[left:] {
			price[j] += distance[j] - distance[column]
		}
		for ; previous[column] >= 0; column = previous[column] {
			owner[column] = owner[previous[column]]
		}
		owner[column] = start
	}
	total := 0.0
	for column, row := range owner {
		total += float64(cost.Row(row)[column])
	}
	return total
}
