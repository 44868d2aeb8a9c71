package show

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"golang.org/x/term"

	"github.com/ldfpg/ldfpg/internal/event"
)

// Progress prints a run's events. It shows a bar for each running stage on a terminal, and plain lines elsewhere.
type Progress struct {
	mu         sync.Mutex
	out        io.Writer
	isTerminal bool
	// bars is nil unless the output is a terminal.
	bars    *mpb.Progress
	running map[string]*meter
	// failed has each stage's latest failure, which its retries need not repeat.
	failed map[string]string
	// finished says that the command is printing its result, so that a late event of a stage is passed over.
	finished bool

	// A sweep's quick stages are only counted.
	sweep       bool
	computed    int
	nextCountAt time.Time
}

// NewProgress returns a display that prints to out.
func NewProgress(out io.Writer) *Progress {
	file, isFile := out.(*os.File)
	return &Progress{
		out:        out,
		isTerminal: isFile && term.IsTerminal(int(file.Fd())),
		running:    map[string]*meter{},
		failed:     map[string]string{},
	}
}

// Observe is an event.Observer.
func (p *Progress) Observe(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Name == "" {
		p.observeCommand(e)
	} else if !p.finished {
		p.observeStage(e)
	}
}

func (p *Progress) observeCommand(e event.Event) {
	switch e.Kind {
	case event.Warned:
		p.line("warning: " + e.Message)
	case event.Stalled:
		p.line("waiting: " + e.Message)
	case event.SweepBegan:
		p.sweep = true
		p.nextCountAt = time.Now().Add(firstLineAfter)
		p.line(e.Message)
	default:
		p.line(e.Message)
	}
}

func (p *Progress) observeStage(e event.Event) {
	switch e.Kind {
	case event.Started:
		p.start(e)
	case event.Advanced:
		p.advance(e)
	case event.Finished:
		p.finish(e)
	case event.Failed:
		p.fail(e)
	case event.Stopped:
		p.remove(e.Key)
	case event.HandedBack:
		p.remove(e.Key)
		p.say(e, "waiting: "+e.Message)
	case event.Cached:
		p.say(e, "cached")
	case event.Resumed:
		p.say(e, fmt.Sprintf("resumed from the checkpoint at step %.0f", e.Done))
	case event.Recovered:
		p.say(e, "goes on")
	case event.Noted:
		p.say(e, e.Message)
	default:
		p.say(e, fmt.Sprintf("%s: %s", e.Kind, e.Message))
	}
}

// line prints above the bars, if there are any.
func (p *Progress) line(text string) {
	// The bars hold a line back until they are next drawn, which they may never be once the last has gone.
	if len(p.running) == 0 {
		p.closeBars()
	}
	out := p.out
	if p.bars != nil {
		out = p.bars
	}
	fmt.Fprintln(out, Printable(text))
}

func (p *Progress) say(e event.Event, text string) { p.line(fmt.Sprintf("%-10s %s", e.Name, text)) }

func (p *Progress) start(e event.Event) {
	p.remove(e.Key)
	m := newMeter()
	p.running[e.Key] = m
	if !p.isTerminal {
		if !p.sweep {
			p.say(e, "started")
		}
		return
	}
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(24), mpb.WithAutoRefresh())
	}
	m.addBar(p.bars, e.Name)
}

func (p *Progress) advance(e event.Event) {
	m := p.running[e.Key]
	if m == nil {
		return
	}
	if lineIsDue := m.advance(e); lineIsDue {
		p.say(e, m.status())
	}
}

func (p *Progress) finish(e event.Event) {
	m := p.running[e.Key]
	p.remove(e.Key)
	worthALine := m != nil && (!p.sweep || m.age() > firstLineAfter)
	if worthALine {
		p.say(e, "done in "+brief(m.age())+lossText(m.last.Loss))
	} else if !p.sweep {
		p.say(e, "done")
	}
	p.computed++
	if p.sweep && time.Now().After(p.nextCountAt) {
		p.nextCountAt = time.Now().Add(2 * firstLineAfter)
		p.line(fmt.Sprintf("stages computed: %d", p.computed))
	}
}

func (p *Progress) fail(e event.Event) {
	p.remove(e.Key)
	if e.BadInput && !p.sweep {
		return // the command ends with this message
	}
	before, failedBefore := p.failed[e.Key]
	if failedBefore && before == e.Message {
		p.say(e, "failed in the same way on another try")
	} else {
		p.say(e, "failed: "+e.Message)
	}
	p.failed[e.Key] = e.Message
}

func (p *Progress) remove(key string) {
	if m := p.running[key]; m != nil {
		m.removeBar()
	}
	delete(p.running, key)
}

// Finish takes the bars off the terminal, so that a result can be printed. It may be called again.
func (p *Progress) Finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished = true
	for key := range p.running {
		p.remove(key)
	}
	p.closeBars()
}

func (p *Progress) closeBars() {
	if p.bars != nil {
		p.bars.Wait()
		p.bars = nil
	}
}
