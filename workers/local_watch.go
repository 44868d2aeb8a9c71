package workers

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/store"
)

const (
	troubleSuffix = ".trouble"
	// homePatience is how long a run waits for a home that cannot be written. Without one, its server can do nothing.
	homePatience = 20 * time.Second
)

// troubles passes a local run's events on, and keeps what holds it up in a file, for commands that look at the run.
type troubles struct {
	path    string
	observe func(activities.Event)

	mu      sync.Mutex
	current map[string]string
}

func (t *troubles) note(e activities.Event) {
	t.observe(e)
	if e.Kind == activities.Advanced || e.Kind == activities.Warned {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	subject := e.Key + e.Name
	_, was := t.current[subject]
	switch {
	case e.Kind == activities.Stalled || e.Kind == activities.Declined:
		t.current[subject] = e.Message
	case was:
		delete(t.current, subject)
	default:
		return
	}
	// A home that takes no file ends the run soon, and the terminal has been told.
	if len(t.current) == 0 {
		_ = os.Remove(t.path)
		return
	}
	_ = os.WriteFile(t.path, []byte(slices.Min(slices.Collect(maps.Values(t.current)))), 0o600)
}

// teller returns a function for monitor that reports under a name.
func (t *troubles) teller(name string) func(fault error) {
	return func(fault error) {
		if fault == nil {
			t.note(activities.Event{Kind: activities.Recovered, Name: name})
			return
		}
		t.note(activities.Event{Kind: activities.Stalled, Name: name, Message: fault.Error()})
	}
}

// watchHome ends the run if its home stays full, read-only or deleted. It ends with ctx.
func (l Local) watchHome(ctx context.Context, t *troubles, abort context.CancelCauseFunc) {
	var failingSince time.Time
	check := func(context.Context) error {
		err := activities.CheckWritable(l.Path(""))
		if err == nil {
			failingSince = time.Time{}
			return nil
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		err = fmt.Errorf("the home %s cannot be written (%w); make room there, or set LDFPG_HOME to a folder that can", l.Home, err)
		if time.Since(failingSince) > homePatience {
			abort(fmt.Errorf("%w. The same command then goes on from what was saved", err))
		}
		return err
	}
	monitor(ctx, check, t.teller("home"))
}

// watchServer tells when the embedded server does not answer, as when another ldfpg hosts it and is suspended.
func watchServer(ctx context.Context, server *Cluster, t *troubles) {
	check := func(ctx context.Context) error {
		if server.Check(ctx) != nil {
			return fmt.Errorf("%s does not answer; if another ldfpg in this home is suspended, continue or end it", server.Address)
		}
		return nil
	}
	monitor(ctx, check, t.teller("server"))
}

// watchForCancel ends with ctx.
func (l Local) watchForCancel(ctx context.Context, abort context.CancelCauseFunc) {
	for ctx.Err() == nil {
		if _, err := os.Stat(l.Path(".cancel")); err == nil {
			abort(ErrCancelled)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// keepPulse shows other machines that the run's owner lives, until ctx ends.
func (l Local) keepPulse(ctx context.Context, s *store.Store) {
	for {
		_ = s.SavePulse(ctx, l.ID) // the stages tell of a store that is down
		select {
		case <-ctx.Done():
			return
		case <-time.After(store.StaleAfter / 3):
		}
	}
}
