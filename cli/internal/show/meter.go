package show

import (
	"fmt"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/ldfpg/ldfpg/internal/event"
)

const (
	barScale   = 1000
	barRefresh = 100 * time.Millisecond
	// Without a terminal, a stage's lines start close together and grow apart. The time left then shows early,
	// and a log of days stays short.
	firstLineAfter = 3 * time.Second
	sparsestLines  = 5 * time.Minute
	// mostSeconds is about the longest time that a time.Duration holds.
	mostSeconds = 9e9
)

// meter follows one running stage.
type meter struct {
	started time.Time
	// bar is nil without a terminal.
	bar *mpb.Bar
	// nextShownAt is when the bar, or else a line, is next due.
	nextShownAt time.Time

	// The bar reads these from a goroutine of its own.
	mu      sync.Mutex
	first   event.Event
	firstAt time.Time
	last    event.Event
}

func newMeter() *meter {
	now := time.Now()
	return &meter{started: now, nextShownAt: now.Add(firstLineAfter)}
}

func (m *meter) age() time.Duration { return time.Since(m.started) }

func (m *meter) addBar(bars *mpb.Progress, name string) {
	label := decor.Name(fmt.Sprintf("%-10s", Printable(name)))
	status := decor.Any(func(decor.Statistics) string { return m.status() })
	// The bar never reaches its total, so that it stays until the stage has stored its result.
	m.bar = bars.AddBar(barScale+1, mpb.PrependDecorators(label), mpb.AppendDecorators(status))
	m.nextShownAt = m.started
}

func (m *meter) removeBar() {
	if m.bar != nil {
		m.bar.Abort(true)
	}
}

// advance takes in progress, and reports whether a plain line is due.
func (m *meter) advance(e event.Event) (lineIsDue bool) {
	now := time.Now()
	m.mu.Lock()
	if m.firstAt.IsZero() {
		m.first = e
		m.firstAt = now
	}
	m.last = e
	m.mu.Unlock()

	if now.Before(m.nextShownAt) {
		return false
	}
	if m.bar != nil {
		m.nextShownAt = now.Add(barRefresh)
		fraction := min(1, e.Done/float64(max(1, e.Total)))
		m.bar.SetCurrent(int64(barScale * fraction))
		return false
	}
	gap := max(m.age()/2, 2*firstLineAfter)
	m.nextShownAt = now.Add(min(gap, sparsestLines))
	return true
}

// status says how far the stage is, and how long it will take at its pace so far.
func (m *meter) status() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last.Total == 0 {
		return brief(m.age())
	}
	text := progressText(m.last.Done, m.last.Total, m.last.Loss)
	gained := m.last.Done - m.first.Done
	if gained <= 0 {
		return text
	}
	remaining := max(0, float64(m.last.Total)-m.last.Done)
	secondsLeft := min(time.Since(m.firstAt).Seconds()*remaining/gained, mostSeconds)
	return text + ", " + brief(time.Duration(secondsLeft*float64(time.Second))) + " left"
}

func progressText(done float64, total int, loss *float64) string {
	return fmt.Sprintf("%.0f/%d%s", done, total, lossText(loss))
}

func lossText(loss *float64) string {
	if loss == nil {
		return ""
	}
	return fmt.Sprintf(", loss %.4g", *loss)
}

// brief shows a time in its two largest units.
func brief(d time.Duration) string {
	seconds := int(d.Seconds())
	minutes := seconds / 60
	hours := minutes / 60
	switch {
	case seconds < 10:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case minutes == 0:
		return fmt.Sprintf("%ds", seconds)
	case hours == 0:
		return fmt.Sprintf("%dm%02ds", minutes, seconds%60)
	case hours < 24:
		return fmt.Sprintf("%dh%02dm", hours, minutes%60)
	}
	return fmt.Sprintf("%dd%02dh", hours/24, hours%24)
}
