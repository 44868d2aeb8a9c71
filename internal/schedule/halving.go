package schedule

import (
	"cmp"
	"slices"
)

// promotions returns how many trials go on from a look that so many have finished: one in factor.
// This is asynchronous successive halving (Li et al., 2020), so it does not wait for the rest.
// Once the look has ended for all, at least one goes on.
func promotions(finished, factor int, ended bool) int {
	places := finished / factor
	if ended {
		return max(1, places)
	}
	return places
}

// bestOf returns up to n of some trials, best first, by their loss at a look that they have all
// finished. Ties keep their order, and a trial that a guard bars is never among them.
func bestOf(finished []*trial, number, n int) []*trial {
	eligible := make([]*trial, 0, len(finished))
	for _, t := range finished {
		if t.looks[number].barredBy == nil {
			eligible = append(eligible, t)
		}
	}
	slices.SortStableFunc(eligible, func(a, b *trial) int {
		return cmp.Compare(a.looks[number].loss, b.looks[number].loss)
	})
	return eligible[:min(n, len(eligible))]
}
