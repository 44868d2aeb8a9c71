package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/ldfpg/ldfpg/activities"
)

const (
	barScale = 1000
	// Without a terminal a stage's lines start this close and grow apart, so that the time left shows
	// early and a log of days stays short.
	firstLine, sparsestLines = 3 * time.Second, 5 * time.Minute
)

// progress shows a bar for each running stage on a terminal, and plain lines elsewhere.
type progress struct {
	mu      sync.Mutex
	out     io.Writer
	bars    *mpb.Progress // nil without a terminal
	running map[string]*meter
	failed  map[string]string // each stage's latest failure, which its retries need not repeat
	closed  bool
	// A sweep's quick stages are only counted.
	sweep   bool
	counted int
	countAt time.Time
}

// meter is one running stage.
type meter struct {
	mu              sync.Mutex // the bars read it from their own goroutine
	started, since  time.Time  // since is when the first progress came
	from            float64
	last            activities.Event
	bar             *mpb.Bar
	lineAt, shownAt time.Time
}

func newProgress(out io.Writer, sweep bool) *progress {
	p := &progress{out: out, sweep: sweep, running: map[string]*meter{}, failed: map[string]string{}, countAt: time.Now().Add(firstLine)}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bars = mpb.New(mpb.WithOutput(out), mpb.WithWidth(24))
		p.out = p.bars
	}
	return p
}

func (p *progress) line(text string) { fmt.Fprintln(p.out, printable(text)) }

func (p *progress) say(name, format string, args ...any) {
	p.line(fmt.Sprintf("%-10s %s", name, fmt.Sprintf(format, args...)))
}

func (p *progress) observe(e activities.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.running[e.Key]
	switch {
	case p.closed:
	case e.Kind == activities.Started:
		p.end(e.Key)
		p.start(e)
	case e.Kind == activities.Warned, e.Kind == activities.Waiting, e.Kind == activities.Stalled:
		p.say(e.Name, "%s: %s", e.Kind, e.Message)
	case e.Kind == activities.Recovered:
		p.say(e.Name, "goes on")
	case e.Kind == activities.Declined:
		p.end(e.Key)
		p.say(e.Name, "waiting: %s", e.Message)
	case e.Kind == activities.Resumed:
		p.say(e.Name, "resumed from the checkpoint at step %.0f", e.Done)
	case e.Kind == activities.Failed && (p.sweep || !e.BadInput): // a single run's bad input is told once, at the end
		p.fail(e)
	case e.Kind == activities.Finished:
		p.finish(e, m)
	case m != nil && e.Kind == activities.Advanced:
		if m.advance(e) {
			p.say(e.Name, "%s", m.status())
		}
	case e.Kind != activities.Advanced:
		p.end(e.Key)
	}
}

func (p *progress) start(e activities.Event) {
	m := &meter{started: time.Now(), lineAt: time.Now().Add(firstLine)}
	p.running[e.Key] = m
	if p.bars != nil {
		m.bar = p.bars.AddBar(barScale+1,
			mpb.PrependDecorators(decor.Name(fmt.Sprintf("%-10s", printable(e.Name)))),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return m.status() })))
	} else if !p.sweep {
		p.say(e.Name, "started")
	}
}

func (p *progress) finish(e activities.Event, m *meter) {
	p.end(e.Key)
	switch {
	case m != nil && (!p.sweep || time.Since(m.started) > firstLine):
		p.say(e.Name, "done in %s%s", brief(time.Since(m.started)), lossText(m.last.Loss))
	case !p.sweep:
		p.say(e.Name, "done")
	}
	if p.counted++; p.sweep && time.Now().After(p.countAt) {
		p.countAt = time.Now().Add(2 * firstLine)
		p.line(fmt.Sprintf("stages computed: %d", p.counted))
	}
}

func (p *progress) fail(e activities.Event) {
	p.end(e.Key)
	if before, again := p.failed[e.Key]; again && before == e.Message {
		p.say(e.Name, "failed in the same way on another try")
	} else {
		p.say(e.Name, "failed: %s", e.Message)
	}
	p.failed[e.Key] = e.Message
}

func (p *progress) end(key string) {
	if m := p.running[key]; m != nil && m.bar != nil {
		m.bar.Abort(true)
	}
	delete(p.running, key)
}

func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.running {
		p.end(key)
	}
	if p.closed = true; p.bars != nil {
		p.bars.Wait()
	}
}

// advance takes in progress, and reports whether a plain line is due.
func (m *meter) advance(e activities.Event) bool {
	now := time.Now()
	m.mu.Lock()
	if m.since.IsZero() {
		m.since, m.from = now, e.Done
	}
	m.last = e
	m.mu.Unlock()
	switch {
	case m.bar != nil && now.Sub(m.shownAt) > 100*time.Millisecond:
		m.shownAt = now
		m.bar.SetCurrent(int64(barScale * min(1, e.Done/float64(max(1, e.Total)))))
	case m.bar == nil && now.After(m.lineAt):
		m.lineAt = now.Add(min(max(now.Sub(m.started)/2, 2*firstLine), sparsestLines))
		return true
	}
	return false
}

func (m *meter) status() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.last
	if e.Total == 0 {
		return brief(time.Since(m.started))
	}
	text := fmt.Sprintf("%.0f/%d%s", e.Done, e.Total, lossText(e.Loss))
	if e.Done > m.from {
		left := time.Since(m.since).Seconds() * max(0, float64(e.Total)-e.Done) / (e.Done - m.from)
		text += ", " + brief(time.Duration(min(left, 9e9)*float64(time.Second))) + " left"
	}
	return text
}

func lossText(loss *float64) string {
	if loss == nil {
		return ""
	}
	return fmt.Sprintf(", loss %.4g", *loss)
}

// brief shows a time in its two largest units.
func brief(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case s < 10:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
	}
}
