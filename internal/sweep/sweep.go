// Package sweep chooses a sweep's points and its best trials. It knows nothing of what a point sets.
package sweep

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// Product yields every combination of one index into each of some axes, the last changing fastest.
// The slice is reused.
func Product(sizes []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for at, axis := make([]int, len(sizes)), 0; axis >= 0 && yield(at); {
			for axis = len(at) - 1; axis >= 0; axis-- {
				if at[axis]++; at[axis] < sizes[axis] {
					break
				}
				at[axis] = 0
			}
		}
	}
}

// Objective says which trial is best.
type Objective struct {
	Metric string `json:"metric"`
	Goal   string `json:"goal"`
	// A trial with a metric LABEL.novelty under this copies its training frames, and cannot win.
	MinNovelty float64 `json:"min_novelty"`
}

// Loss returns a value of the metric such that lower is better.
func (o Objective) Loss(value float64) float64 {
	if o.Goal == "max" {
		return -value
	}
	return value
}

// Best returns the n items of least loss, best first. Ties keep their order.
func Best[T any](items []T, n int, loss func(T) float64) []T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(loss(a), loss(b)) })
	return items[:min(n, len(items))]
}

// Halving is asynchronous successive halving (Li et al., 2020). Each rung trains Factor times as long
// as the one below, and takes that one's best trials, one in Factor.
type Halving struct {
	Rungs  int `json:"rungs"`
	Factor int `json:"factor"`
}

// Share returns how much of the full training a rung has done.
func (h Halving) Share(rung int) float64 { return math.Pow(float64(h.Factor), float64(rung+1-h.Rungs)) }

// Promoted returns how many go on from a rung that so many have finished. It does not wait for the rest,
// but once the rung is complete at least one goes on.
func (h Halving) Promoted(finished int, complete bool) int {
	if complete {
		return max(1, finished/h.Factor)
	}
	return finished / h.Factor
}
