package stage

import (
	"context"
	"fmt"
	"time"

	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// publisher copies an attempt's journal to the store, ever less often. People read it there, so no one needs to
// ask a worker. A write that fails is not worth failing the stage for.
type publisher struct {
	*attempt
	hasPublished bool
	nextAt       time.Time
	// nextLossLineAt is when the log next gets a line with the loss.
	nextLossLineAt time.Time
}

// keepPublishing publishes until stop is called, and then withdraws the progress.
func (a *attempt) keepPublishing(ctx context.Context) (stop func()) {
	p := &publisher{attempt: a}
	publishing, cancel := context.WithCancel(ctx)
	job := recurring.Start(time.Second, func() { p.publish(publishing) })
	return func() {
		cancel()
		job.Stop()
		p.withdraw(ctx)
	}
}

func (p *publisher) publish(ctx context.Context) {
	now := time.Now()
	if now.Before(p.nextAt) {
		return
	}
	age := now.Sub(p.begunAt)
	p.nextAt = now.Add(min(age/10, records.StaleAfter/3))
	p.hasPublished = true

	latest, curve := p.journal.progress()
	if latest.Loss != nil && now.After(p.nextLossLineAt) {
		p.nextLossLineAt = now.Add(age / 4)
		fmt.Fprintf(&p.journal, "step %.0f of %d, loss %.4g\n", latest.Done, latest.Total, *latest.Loss)
	}
	_ = p.store.Progress.Save(ctx, p.ticket.Run, records.Progress{
		Key:     p.stage.Key,
		Name:    p.stage.Name,
		Machine: p.worker.machine,
		Done:    latest.Done,
		Total:   latest.Total,
		Loss:    latest.Loss,
		Curve:   curve,
	})
	p.saveLog(ctx)
}

func (p *publisher) withdraw(ctx context.Context) {
	if !p.hasPublished {
		return
	}
	ctx, cancel := bucket.Parting(ctx, time.Second)
	defer cancel()
	_ = p.store.Progress.Clear(ctx, p.ticket.Run, p.stage.Key) // otherwise it soon goes stale
}

// saveLastLog waits for the store, since a failure's last lines are the ones that explain it. An attempt that was
// told to stop, or has not begun, waits only a little.
func (a *attempt) saveLastLog(ctx context.Context) {
	if a.stage == nil {
		return
	}
	if a.hasBegun() {
		a.saveLog(ctx)
	}
	if !a.hasBegun() || ctx.Err() != nil {
		parting, cancel := bucket.Parting(ctx, partingTime)
		defer cancel()
		a.saveLog(parting)
	}
}

func (a *attempt) saveLog(ctx context.Context) {
	a.journal.saveWith(func(text string, openedAt time.Time) error {
		return a.store.Logs.Save(ctx, a.ticket.Run, records.Log{
			Key:     a.stage.Key,
			Name:    a.stage.Name,
			Machine: a.worker.machine,
			Started: openedAt,
			Text:    text,
		})
	})
}
