package show

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/event"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func checkLines(t *testing.T, out *strings.Builder, want ...string) {
	t.Helper()
	got := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStageShowsItsTimeLeftAndEachFailureOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out)
		observe := func(e event.Event) {
			e.Key = "key"
			e.Name = "train"
			p.Observe(e)
		}
		observe(event.Event{Kind: event.Failed, Message: "no\x1b luck"})
		observe(event.Event{Kind: event.Failed, Message: "no\x1b luck"})
		observe(event.Event{Kind: event.Started})
		observe(event.Event{Kind: event.Advanced, Done: 10, Total: 100})
		time.Sleep(20 * time.Second)
		observe(event.Event{Kind: event.Advanced, Done: 20, Total: 100, Loss: new(0.5)})
		observe(event.Event{Kind: event.Advanced, Done: 21, Total: 100, Loss: new(0.25)})
		observe(event.Event{Kind: event.Finished})
		p.Finish()
		observe(event.Event{Kind: event.Started})
		event.Observer(p.Observe).Warn("late")
		checkLines(t, &out,
			"train      failed: no\uFFFD luck",
			"train      failed in the same way on another try",
			"train      started",
			"train      20/100, loss 0.5, 2m40s left",
			"train      done in 20s, loss 0.25",
			"warning: late",
		)
	})
}

func TestASweepsQuickStagesAreOnlyCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out)
		p.Observe(event.Event{Kind: event.SweepBegan, Message: "5 trials"})
		for range 5 {
			p.Observe(event.Event{Kind: event.Started, Key: "key", Name: "quick"})
			time.Sleep(time.Second)
			p.Observe(event.Event{Kind: event.Finished, Key: "key", Name: "quick"})
		}
		checkLines(t, &out, "5 trials", "stages computed: 4")
	})
}

func TestTimesHaveTheirTwoLargestUnits(t *testing.T) {
	for length, want := range map[time.Duration]string{
		1500 * time.Millisecond: "1.5s",
		59 * time.Second:        "59s",
		61 * time.Second:        "1m01s",
		125 * time.Minute:       "2h05m",
		49 * time.Hour:          "2d01h",
	} {
		Equal(t, length.String(), brief(length), want)
	}
}

func TestALineAfterTheLastBarReachesATerminal(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out)
	p.isTerminal = true
	p.Observe(event.Event{Kind: event.Started, Key: "key", Name: "train"})
	p.Observe(event.Event{Kind: event.Finished, Key: "key", Name: "train"})
	time.Sleep(4 * barRefresh) // the bar is taken off the screen meanwhile
	p.Observe(event.Event{Kind: event.Noted, Message: "No trial has won"})
	p.Finish()
	Mentions(t, out.String(), "done in", "No trial has won")
}
