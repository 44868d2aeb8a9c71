package dashboard

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestImpliedAndMissingArrowsAreLeftOut(t *testing.T) {
	nodes := reduce([]node{
		{ID: "a", Needs: []string{"deleted"}}, {ID: "b", Needs: []string{"a", "a"}}, {ID: "c", Needs: []string{"a"}},
		{ID: "d", Needs: []string{"b"}}, {ID: "e", Needs: []string{"a", "d", "c", "b"}},
	})
	for i, want := range [][]string{nil, {"a"}, {"a"}, {"b"}, {"c", "d"}} {
		Equal(t, "what "+nodes[i].ID+" needs", nodes[i].Needs, want)
	}
}

func TestASlowStoreIsReadSeldomAndHoldsNoPageUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost = 10 * time.Second
		loads := 0
		r := &recent[int]{load: func() (int, error) {
			time.Sleep(cost)
			loads++
			return loads, nil
		}}
		Equal(t, "the first reading", Must(r.get())(t), 1)
		time.Sleep(restFactor*cost + time.Second)
		start := time.Now()
		Equal(t, "while it reads again", []int{Must(r.get())(t), Must(r.get())(t)}, []int{1, 1})
		Equal(t, "the wait", time.Since(start), 2*longestWait)
		time.Sleep(3 * cost)
		Equal(t, "afterwards", Must(r.get())(t), 2)
	})
}
