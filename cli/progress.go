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
	labels  []string
	running map[int]*meter
	closed  bool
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

func newProgress(out io.Writer, labels []string) *progress {
	p := &progress{out: out, labels: labels, running: map[int]*meter{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bars = mpb.New(mpb.WithOutput(out), mpb.WithWidth(24))
		p.out = p.bars
	}
	return p
}

func (p *progress) line(text string) { fmt.Fprintln(p.out, text) }

func (p *progress) label(stage int) string { return fmt.Sprintf("%-10s", p.labels[stage]) }

func (p *progress) say(stage int, format string, args ...any) {
	p.line(fmt.Sprintf("%s %s", p.label(stage), fmt.Sprintf(format, args...)))
}

func (p *progress) observe(e activities.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.running[e.Stage]
	switch {
	case p.closed:
	case e.Kind == activities.Started:
		p.end(e.Stage)
		p.start(e.Stage)
	case e.Kind == activities.Warned:
		p.say(e.Stage, "warning: %s", e.Message)
	case e.Kind == activities.Resumed:
		p.say(e.Stage, "resumed from the checkpoint at step %.0f", e.Done)
	case e.Kind == activities.Failed && !e.BadInput: // bad input is told once, at the end
		p.end(e.Stage)
		p.say(e.Stage, "failed: %s", e.Message)
	case m == nil:
	case e.Kind == activities.Advanced:
		if m.advance(e) {
			p.say(e.Stage, "%s", m.status())
		}
	case e.Kind == activities.Finished:
		p.end(e.Stage)
		p.say(e.Stage, "done in %s%s", brief(time.Since(m.started)), lossText(m.last))
	default:
		p.end(e.Stage)
	}
}

func (p *progress) start(stage int) {
	m := &meter{started: time.Now(), lineAt: time.Now().Add(firstLine)}
	p.running[stage] = m
	if p.bars == nil {
		p.say(stage, "started")
		return
	}
	m.bar = p.bars.AddBar(barScale+1,
		mpb.PrependDecorators(decor.Name(p.label(stage))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return m.status() })))
}

func (p *progress) end(stage int) {
	if m := p.running[stage]; m != nil && m.bar != nil {
		m.bar.Abort(true)
	}
	delete(p.running, stage)
}

func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for stage := range p.running {
		p.end(stage)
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
	text := fmt.Sprintf("%.0f/%d%s", e.Done, e.Total, lossText(e))
	if e.Done > m.from {
		left := time.Since(m.since).Seconds() * max(0, float64(e.Total)-e.Done) / (e.Done - m.from)
		text += ", " + brief(time.Duration(min(left, 9e9)*float64(time.Second))) + " left"
	}
	return text
}

func lossText(e activities.Event) string {
	if !e.HasLoss {
		return ""
	}
	return fmt.Sprintf(", loss %.4g", e.Loss)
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
