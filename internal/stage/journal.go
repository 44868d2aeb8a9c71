package stage

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
)

const (
	longestLog  = 256 << 10
	curvePoints = 50
)

// journal is an attempt's log and its latest progress. It is safe for concurrent use.
type journal struct {
	mu       sync.Mutex
	text     []byte
	writes   int
	openedAt time.Time

	latest event.Event
	// curve has pairs of a training step and the mean loss since the pair before.
	curve     [][2]float64
	lossSum   float64
	lossCount float64

	// saving keeps an earlier text from being stored after a later one. It guards savedWrites.
	saving      sync.Mutex
	savedWrites int
}

// Write adds to the log, and keeps only the end of a long one.
func (j *journal) Write(text []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text = append(j.text, text...)
	j.writes++
	if len(j.text) > 2*longestLog {
		j.text = append([]byte("…"), j.text[len(j.text)-longestLog:]...)
	}
	if j.openedAt.IsZero() {
		j.openedAt = time.Now()
	}
	return len(text), nil
}

// advance notes the stage's progress, and adds a point to the loss curve when one is due.
func (j *journal) advance(e event.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.latest = e
	if e.Loss == nil || !isFinite(*e.Loss) {
		return
	}
	j.lossSum += *e.Loss
	j.lossCount++
	if j.isPointDue(e) {
		j.curve = append(j.curve, [2]float64{e.Done, j.lossSum / j.lossCount})
		j.lossSum = 0
		j.lossCount = 0
	}
}

func (j *journal) isPointDue(e event.Event) bool {
	if len(j.curve) == 0 {
		return true
	}
	sinceLastPoint := e.Done - j.curve[len(j.curve)-1][0]
	return len(j.curve) <= curvePoints && sinceLastPoint >= float64(e.Total)/curvePoints
}

func (j *journal) progress() (latest event.Event, curve [][2]float64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.latest, j.curve
}

// saveWith hands the log to save, unless nothing has been written since save last succeeded.
func (j *journal) saveWith(save func(text string, openedAt time.Time) error) {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.mu.Lock()
	text := string(j.text)
	openedAt := j.openedAt
	writes := j.writes
	j.mu.Unlock()
	if writes > j.savedWrites && save(text, openedAt) == nil {
		j.savedWrites = writes
	}
}

// stepLog is the slog.Handler of a job. It writes to the journal, and warnings reach the user as events too.
type stepLog struct {
	attempt *attempt
	attrs   []slog.Attr
}

func (stepLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (l stepLog) WithGroup(string) slog.Handler { return l }

func (l stepLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return stepLog{attempt: l.attempt, attrs: slices.Concat(l.attrs, attrs)}
}

func (l stepLog) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	record.AddAttrs(l.attrs...)
	for attr := range record.Attrs {
		message += " " + attr.String()
	}
	if record.Level >= slog.LevelWarn {
		l.attempt.warn(message)
		return nil
	}
	_, err := fmt.Fprintln(&l.attempt.journal, message)
	return err
}
