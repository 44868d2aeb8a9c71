// Package cadence says how long to wait between checkpoints, so that a crash loses little work and
// saving takes little time.
package cadence

import "time"

const (
	// waitPerCost makes checkpoints cost about 1% of the time.
	waitPerCost = 100
	// mostSeconds is about 30 years. A time.Duration overflows at ten times as much.
	mostSeconds = 1e9
)

// Cadence bounds the wait between two checkpoints.
type Cadence struct {
	// Shortest keeps cheap checkpoints from coming all the time.
	Shortest time.Duration
	// LongestSeconds is the user's checkpoint_seconds. It holds even if it is below Shortest.
	LongestSeconds float64
}

// Wait returns how long to wait after a checkpoint that took cost to save.
// The cost is zero before the first checkpoint.
func (c Cadence) Wait(cost time.Duration) time.Duration {
	seconds := min(c.LongestSeconds, mostSeconds)
	longest := time.Duration(seconds * float64(time.Second))
	affordable := max(c.Shortest, waitPerCost*cost)
	return min(longest, affordable)
}
