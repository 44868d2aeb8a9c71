package activities

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
)

// EventKind says what happened to a stage.
type EventKind string

// The kinds of event.
const (
	Waiting  EventKind = "waiting" // for another run that is computing it
	Started  EventKind = "started"
	Resumed  EventKind = "resumed" // from the checkpoint of step Done
	Advanced EventKind = "advanced"
	Warned   EventKind = "warning"
	Finished EventKind = "finished"
	Failed   EventKind = "failed"
	Stopped  EventKind = "stopped"
	// Declined says why this worker handed the stage back.
	Declined EventKind = "handed back"
	// Stalled says that a fault holds the stage up, or with no key the whole run, until it has Recovered.
	Stalled   EventKind = "stalled"
	Recovered EventKind = "recovered"
)

// Event is news of a stage.
type Event struct {
	Kind           EventKind
	Run, Key, Name string
	Done           float64
	Total          int
	Loss           *float64
	Message        string
	BadInput       bool
}

const (
	longestLog  = 256 << 10
	curvePoints = 50
)

// journal is an attempt's log and latest progress. People read them from the store, so no one needs to ask a worker.
type journal struct {
	// saving keeps an earlier text from being stored after a later one.
	saving      sync.Mutex
	savedWrites int

	mu                sync.Mutex
	text              []byte
	writes            int
	published         bool
	latest            Event
	curve             [][2]float64
	lossSum, losses   float64 // since the curve's last point
	opened            time.Time
	publishAt, noteAt time.Time
}

// Write keeps the end of a long log.
func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text = append(j.text, p...)
	j.writes++
	if len(j.text) > 2*longestLog {
		j.text = append([]byte("…"), j.text[len(j.text)-longestLog:]...)
	}
	if j.opened.IsZero() {
		j.opened = time.Now()
	}
	return len(p), nil
}

// trace gathers losses, and adds their mean to the curve when its last point is far enough behind.
func (j *journal) trace(e Event) {
	if e.Loss == nil || math.IsNaN(*e.Loss) || math.IsInf(*e.Loss, 0) {
		return
	}
	j.lossSum, j.losses = j.lossSum+*e.Loss, j.losses+1
	if n := len(j.curve); n == 0 || n <= curvePoints && e.Done-j.curve[n-1][0] >= float64(e.Total)/curvePoints {
		j.curve, j.lossSum, j.losses = append(j.curve, [2]float64{e.Done, j.lossSum / j.losses}), 0, 0
	}
}

func (a *attempt) emit(e Event) {
	e.Run, e.Key, e.Name = a.request.Run, a.key(), a.request.Ticket.Label
	if a.stage != nil {
		e.Name = a.stage.Name
	}
	switch e.Kind {
	case Advanced:
		a.mu.Lock()
		a.latest = e
		a.trace(e)
		a.mu.Unlock()
	case Resumed:
		fmt.Fprintf(&a.journal, "resumed from the checkpoint at step %.0f\n", e.Done)
	case Warned, Failed, Stopped, Stalled, Declined:
		fmt.Fprintf(&a.journal, "%s: %s\n", e.Kind, e.Message)
	}
	a.Observe(e)
}

func (a *attempt) warn(message string) { a.emit(Event{Kind: Warned, Message: message}) }

func firstLine(value any) string {
	line, _, _ := strings.Cut(fmt.Sprint(value), "\n")
	return line
}

// keepPublishing publishes until stop is called, and then withdraws the progress.
func (a *attempt) keepPublishing(ctx context.Context) (stop func()) {
	publishing, cancel := context.WithCancel(ctx)
	stopTicker := every(time.Second, nil, func() { a.publish(publishing) })
	return func() {
		cancel()
		stopTicker()
		if a.published {
			parting, cancel := store.Parting(ctx, time.Second)
			defer cancel()
			_ = a.Store.ClearProgress(parting, a.request.Run, a.stage.Key) // it goes stale by itself
		}
	}
}

// publish writes the progress and the log, ever less often. Neither is worth failing a stage for.
func (a *attempt) publish(ctx context.Context) {
	now := time.Now()
	if now.Before(a.publishAt) {
		return
	}
	a.mu.Lock()
	e, curve := a.latest, a.curve
	a.mu.Unlock()
	age := now.Sub(a.start)
	a.publishAt = now.Add(min(age/10, store.StaleAfter/3))
	a.published = true
	if e.Loss != nil && now.After(a.noteAt) {
		a.noteAt = now.Add(age / 4)
		fmt.Fprintf(&a.journal, "step %.0f of %d, loss %.4g\n", e.Done, e.Total, *e.Loss)
	}
	_ = a.Store.SaveProgress(ctx, a.request.Run, store.Progress{
		Key: a.stage.Key, Name: a.stage.Name, Machine: a.machine, Done: e.Done, Total: e.Total, Loss: e.Loss, Curve: curve,
	})
	a.saveLog(ctx)
}

// saveLastLog waits for the store, as a failure's last lines are the ones that explain it. A try that was told
// to stop, or has not begun, waits only a little.
func (a *attempt) saveLastLog(ctx context.Context) {
	if a.stage == nil {
		return
	}
	begun := !a.start.IsZero()
	if begun {
		a.saveLog(ctx)
	}
	if !begun || ctx.Err() != nil {
		parting, cancel := store.Parting(ctx, releasing)
		defer cancel()
		a.saveLog(parting)
	}
}

func (a *attempt) saveLog(ctx context.Context) {
	a.saving.Lock()
	defer a.saving.Unlock()
	a.mu.Lock()
	log := store.Log{Key: a.stage.Key, Name: a.stage.Name, Machine: a.machine, Started: a.opened, Text: string(a.text)}
	writes := a.writes
	a.mu.Unlock()
	if writes > a.savedWrites && a.Store.SaveLog(ctx, a.request.Run, log) == nil {
		a.savedWrites = writes
	}
}

// messages is a step's log handler. Warnings reach the user as events too.
type messages struct {
	*attempt
	attrs []slog.Attr
}

func (messages) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (m messages) WithGroup(string) slog.Handler { return m }

func (m messages) WithAttrs(attrs []slog.Attr) slog.Handler {
	return messages{m.attempt, slices.Concat(m.attrs, attrs)}
}

func (m messages) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	record.AddAttrs(m.attrs...)
	record.Attrs(func(a slog.Attr) bool {
		message += " " + a.String()
		return true
	})
	if record.Level >= slog.LevelWarn {
		m.warn(message)
		return nil
	}
	_, err := fmt.Fprintln(&m.journal, message)
	return err
}
