package records

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Log is what one attempt at a stage wrote.
type Log struct {
	Format  int       `json:"format"`
	Key     string    `json:"key"`
	Name    string    `json:"name"`
	Machine string    `json:"machine"`
	Started time.Time `json:"started"`
	Text    string    `json:"text"`
}

// LogEntry is a log that has not been read.
type LogEntry struct {
	// Stage is the stage's key as LogStage shortens it.
	Stage  string
	object bucket.Object
}

// LogStage returns the part of a stage's key that the names of its logs hold.
func LogStage(key string) string { return key[:min(12, len(key))] }

// Logs has the logs of each run. A log's name begins with its time, so listings come in order.
type Logs struct{ objects *objects.Store }

func logFolder(run string) string { return layout.Logs + "/" + run }

// Save writes an attempt's log, in place of what that attempt saved before.
func (l *Logs) Save(ctx context.Context, run string, log Log) error {
	log.Format = objects.FormatVersion
	started := log.Started.UTC().Format("20060102T150405.000000")
	name := started + "-" + LogStage(log.Key) + ".json"
	return l.objects.WriteRecord(ctx, logFolder(run)+"/"+name, log)
}

// List returns the logs of a run's attempts, in the order that they started.
func (l *Logs) List(ctx context.Context, run string) ([]Log, error) {
	return objects.ReadFolder[Log](ctx, l.objects, logFolder(run))
}

// Entries is List without reading the logs.
func (l *Logs) Entries(ctx context.Context, run string) ([]LogEntry, error) {
	listed, err := l.objects.ListOwn(ctx, logFolder(run))
	if err != nil {
		return nil, err
	}
	entries := make([]LogEntry, len(listed))
	for i, object := range listed {
		name := strings.TrimSuffix(path.Base(object.Key), ".json")
		_, stage, _ := strings.Cut(name, "-")
		entries[i] = LogEntry{Stage: stage, object: object}
	}
	return entries, nil
}

// Read returns the logs of some entries.
func (l *Logs) Read(ctx context.Context, entries []LogEntry) ([]Log, error) {
	listed := make([]bucket.Object, len(entries))
	for i, entry := range entries {
		listed[i] = entry.object
	}
	return objects.ReadListed[Log](ctx, l.objects, listed)
}
