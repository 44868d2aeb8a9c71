package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/workers"
)

// troubles passes a local run's events on. It keeps what holds the run up in a file, for other commands to read.
type troubles struct {
	file string
	next event.Observer

	mu sync.Mutex
	// current has the cause for each stage, or other subject, that is held up.
	current map[string]string
}

func newTroubles(file string, next event.Observer) *troubles {
	return &troubles{file: file, next: next, current: map[string]string{}}
}

func (t *troubles) observe(e event.Event) {
	t.next(e)
	if e.Kind == event.Advanced || e.Kind == event.Warned {
		return // a stage that waits for the store may still compute and warn
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	subject := e.Key + e.Name
	_, wasHeldUp := t.current[subject]
	switch {
	case e.Kind == event.Stalled || e.Kind == event.HandedBack:
		t.current[subject] = e.Message
		t.write()
	case wasHeldUp:
		delete(t.current, subject)
		t.write()
	}
}

// write leaves one of the causes in the file. If the home takes no file, the run soon ends, and its own terminal
// has been told.
func (t *troubles) write() {
	if len(t.current) == 0 {
		_ = os.Remove(t.file)
		return
	}
	causes := slices.Collect(maps.Values(t.current))
	_ = os.WriteFile(t.file, []byte(slices.Min(causes)), 0o600)
}

// teller returns a function for recurring.Monitor, which reports a fault and its end under a name.
func (t *troubles) teller(name string) func(fault error) {
	return func(fault error) {
		if fault == nil {
			t.observe(event.Event{Kind: event.Recovered, Name: name})
		} else {
			t.observe(event.Event{Kind: event.Stalled, Name: name, Message: fault.Error()})
		}
	}
}

// watchServer tells when the embedded server does not answer. It returns when ctx ends.
func watchServer(ctx context.Context, server *workers.Cluster, troubles *troubles) {
	check := func(ctx context.Context) error {
		if server.Check(ctx) == nil {
			return nil
		}
		return fmt.Errorf("%s does not answer; if another ldfpg in this home is suspended, continue or end it",
			server.Address)
	}
	recurring.Monitor(ctx, check, troubles.teller("server"))
}
