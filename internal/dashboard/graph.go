package dashboard

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

// node is a box of a DAG: a run's step, or an artifact of a lineage.
type node struct {
	ID, Title, Note, Link string
	Needs                 []string
	Tally                 tally
	Current               bool
}

// reduce drops the arrows that longer paths imply. Each node must come after those that it needs.
func reduce(nodes []node) []node {
	ancestors := map[string]map[string]bool{}
	for i, n := range nodes {
		all := map[string]bool{}
		for _, need := range n.Needs {
			maps.Copy(all, ancestors[need])
		}
		direct := filter(n.Needs, func(need string) bool { return ancestors[need] != nil && !all[need] })
		for _, need := range direct {
			all[need] = true
		}
		ancestors[n.ID], nodes[i].Needs = all, slices.Compact(slices.Sorted(slices.Values(direct)))
	}
	return nodes
}

var states = []string{store.Done, store.Stopped, store.Failed, plan.Skipped, store.Running, store.Pending}

// tally counts trials or stages by their state.
type tally map[string]int

type count struct {
	State string
	N     int
}

// Counts returns the states that occur, those that have ended first.
func (t tally) Counts() (counts []count) {
	for _, state := range states {
		if t[state] > 0 {
			counts = append(counts, count{state, t[state]})
		}
	}
	return counts
}

// Total returns the number of all.
func (t tally) Total() (total int) {
	for _, n := range t {
		total += n
	}
	return total
}

// State returns the state that most calls for a look.
func (t tally) State() string {
	for _, state := range []string{store.Running, store.Failed, store.Pending, store.Done, plan.Skipped} {
		if t[state] > 0 {
			return state
		}
	}
	return store.Pending
}
