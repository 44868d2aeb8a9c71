package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Logs returns what the attempts of a run wrote, in the order that they started. A label, if given, chooses the
// stages of one template.
func (e *Engine) Logs(ctx context.Context, reference, label string) ([]records.Log, error) {
	run, p, err := e.Load(ctx, reference)
	if err != nil {
		return nil, err
	}
	if label != "" {
		if err := checkLabel(run, p, label); err != nil {
			return nil, err
		}
	}
	logs, err := e.store.Logs.List(ctx, run.ID)
	if err != nil || label == "" {
		return logs, err
	}
	// A stage's name is its label, and then its swept values.
	return slices.DeleteFunc(logs, func(log records.Log) bool {
		own, _, _ := strings.Cut(log.Name, " ")
		return own != label
	}), nil
}

// LogEntries lists a run's logs without reading them, so that a page can choose a few for ReadLogs.
func (e *Engine) LogEntries(ctx context.Context, run string) ([]records.LogEntry, error) {
	return e.store.Logs.Entries(ctx, run)
}

// ReadLogs reads the logs that some entries stand for.
func (e *Engine) ReadLogs(ctx context.Context, entries []records.LogEntry) ([]records.Log, error) {
	return e.store.Logs.Read(ctx, entries)
}
