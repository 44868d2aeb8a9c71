// Package records keeps the records of runs: their plans and states, and what their stages report.
//
// RunWriter alone changes a run's state. Everything else here either reads, or writes the news of
// one stage or process.
package records

import "github.com/ldfpg/ldfpg/internal/store/internal/objects"

// Set has each kind of record in one store.
type Set struct {
	Plans     *Plans
	Runs      *Runs
	RunWriter *RunWriter
	Failures  *Failures
	Progress  *ProgressBoard
	Pulses    *Pulses
	Logs      *Logs
	Searches  *Searches
}

// New returns the records of runs among a store's objects.
func New(all *objects.Store) Set {
	runs := &Runs{all}
	return Set{
		Plans:     &Plans{all},
		Runs:      runs,
		RunWriter: &RunWriter{objects: all, runs: runs},
		Failures:  &Failures{all},
		Progress:  &ProgressBoard{all},
		Pulses:    &Pulses{all},
		Logs:      &Logs{all},
		Searches:  &Searches{all},
	}
}
