package activities

import (
	"context"
	"log/slog"
)

// EventKind says what happened to a stage.
type EventKind string

// The kinds of event.
const (
	Started  EventKind = "started"
	Resumed  EventKind = "resumed" // from the checkpoint of step Done
	Advanced EventKind = "advanced"
	Warned   EventKind = "warned"
	Finished EventKind = "finished"
	Failed   EventKind = "failed"
	Stopped  EventKind = "stopped"
)

// Event is news of a stage.
type Event struct {
	Kind     EventKind
	Stage    int // its position in the plan
	Done     float64
	Total    int
	Loss     float64
	HasLoss  bool
	Message  string
	BadInput bool
}

// warnings is a log handler that passes a step's warnings on as events.
type warnings struct {
	emit  func(Event)
	attrs []slog.Attr
}

func (w warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w warnings) WithGroup(string) slog.Handler { return w }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.emit, append(attrs[:len(attrs):len(attrs)], w.attrs...)}
}

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	record.AddAttrs(w.attrs...)
	record.Attrs(func(a slog.Attr) bool {
		message += " " + a.String()
		return true
	})
	w.emit(Event{Kind: Warned, Message: message})
	return nil
}
