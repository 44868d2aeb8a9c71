package dashboard

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// node is a box of a DAG: a run's template, or an artifact of a lineage.
type node struct {
	ID, Title, Note, Link string
	Needs                 []string
	Tally                 tally
	Current               bool
}

// reduce drops the arrows that longer paths imply. Each node must come after those that it needs.
func reduce(nodes []node) []node {
	ancestorsOf := map[string]map[string]bool{}
	for i, n := range nodes {
		ancestors := map[string]bool{}
		for _, need := range n.Needs {
			maps.Copy(ancestors, ancestorsOf[need])
		}
		direct := filter(n.Needs, func(need string) bool {
			isDrawn := ancestorsOf[need] != nil
			isImplied := ancestors[need]
			return isDrawn && !isImplied
		})
		for _, need := range direct {
			ancestors[need] = true
		}
		ancestorsOf[n.ID] = ancestors
		sorted := slices.Sorted(slices.Values(direct))
		nodes[i].Needs = slices.Compact(sorted)
	}
	return nodes
}

// The states of trials and stages, in two orders.
var (
	endedFirst = []string{
		records.Done, records.Stopped, records.Failed, schedule.Skipped, records.Running, records.Pending,
	}
	mostUrgentFirst = []string{records.Running, records.Failed, records.Pending, records.Done, schedule.Skipped}
)

// tally counts trials or stages by their state.
type tally map[string]int

type count struct {
	State string
	N     int
}

// Counts returns the states that occur, those that have ended first.
func (t tally) Counts() (counts []count) {
	for _, state := range endedFirst {
		if t[state] > 0 {
			counts = append(counts, count{State: state, N: t[state]})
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

// State returns the state that most calls for attention.
func (t tally) State() string {
	for _, state := range mostUrgentFirst {
		if t[state] > 0 {
			return state
		}
	}
	return records.Pending
}
