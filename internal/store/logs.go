package store

import (
	"context"
	"strings"
	"time"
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

// SaveLog writes an attempt's log, in place of what it saved before.
func (s *Store) SaveLog(ctx context.Context, run string, l Log) error {
	l.Format = FormatVersion
	return s.writeRecord(ctx, logFolder+"/"+run+"/"+l.Started.UTC().Format("20060102T150405.000000")+"-"+LogStage(l.Key)+".json", l)
}

// LogStage returns the part of a stage's key that the names of its logs hold.
func LogStage(key string) string { return key[:min(12, len(key))] }

// LogEntry is a log that has not been read.
type LogEntry struct {
	Stage  string // as LogStage gives it
	object Object
}

// LogEntries lists the logs of a run's attempts, in the order that they started.
func (s *Store) LogEntries(ctx context.Context, run string) ([]LogEntry, error) {
	objects, err := s.listOwn(ctx, logFolder+"/"+run)
	entries := make([]LogEntry, len(objects))
	for i, o := range objects {
		entries[i] = LogEntry{strings.TrimSuffix(o.Key[strings.LastIndex(o.Key, "-")+1:], ".json"), o}
	}
	return entries, err
}

// ReadLogs reads some of them.
func (s *Store) ReadLogs(ctx context.Context, entries []LogEntry) ([]Log, error) {
	objects := make([]Object, len(entries))
	for i, e := range entries {
		objects[i] = e.object
	}
	return readListed[Log](ctx, s, objects)
}

// Logs returns the logs of a run's attempts, in the order that they started.
func (s *Store) Logs(ctx context.Context, run string) ([]Log, error) {
	return readRecords[Log](ctx, s, logFolder+"/"+run)
}
