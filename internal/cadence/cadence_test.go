package cadence

import (
	"testing"
	"time"
)

func TestWait(t *testing.T) {
	cases := map[string]struct {
		longestSeconds float64
		cost, want     time.Duration
	}{
		"before the first checkpoint": {longestSeconds: 60, cost: 0, want: 2 * time.Second},
		"a cheap checkpoint":          {longestSeconds: 60, cost: time.Millisecond, want: 2 * time.Second},
		"1% of the time":              {longestSeconds: 60, cost: time.Second / 10, want: 10 * time.Second},
		"a dear checkpoint":           {longestSeconds: 60, cost: time.Second, want: time.Minute},
		"longest below shortest":      {longestSeconds: 0.5, cost: 0, want: time.Second / 2},
		"longest past any duration":   {longestSeconds: 1e300, cost: time.Hour, want: 100 * time.Hour},
	}
	for name, c := range cases {
		cadence := Cadence{Shortest: 2 * time.Second, LongestSeconds: c.longestSeconds}
		if got := cadence.Wait(c.cost); got != c.want {
			t.Errorf("%s: the wait is %v, want %v", name, got, c.want)
		}
	}
}
