package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// local is the driver of a run that belongs to one process. That process, its owner, computes the stages itself,
// through the embedded server of its home.
type local struct{ *Engine }

func (l local) drive(ctx context.Context, s *submission) error {
	for _, template := range s.plan.Templates {
		if template.Foreign() {
			need := "needs 'ldfpg worker --queue " + template.Queue + "', with the same LDFPG_HOME and LDFPG_STORE"
			l.observe(event.Event{Kind: event.Noted, Run: s.run.ID, Name: template.Label, Message: need})
		}
	}
	owner := ownershipOf(s.run)
	if owner.isTaken() {
		l.observe.Note("Another ldfpg owns this run; waiting for it.")
	}
	release, err := owner.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	return l.driveAsOwner(ctx, s, owner)
}

func (l local) driveAsOwner(ctx context.Context, s *submission, owner ownership) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	server, err := workers.JoinEmbedded(ctx, l.home.server(), abort)
	if err != nil {
		return err
	}
	defer server.Close()

	troubles := newTroubles(owner.troubleFile(), l.observe)
	var watching sync.WaitGroup
	defer func() {
		abort(nil)
		watching.Wait()
	}()
	watching.Go(func() { owner.watchHome(ctx, troubles, abort) })
	watching.Go(func() { owner.watchForCancel(ctx, abort) })
	watching.Go(func() { watchServer(ctx, server, troubles) })

	if err := l.recorder().recordStart(ctx, s.run, s.plan, (*plan.Template).Foreign); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	watching.Go(func() { l.recorder().keepPulse(ctx, s.run.ID) })

	order := s.order(l.window(s.plan, s.run.Slots))
	order.Silence = UsualSilence
	err = server.DriveAlone(ctx, order, activities.Config{
		Recorder: l.recorder(),
		Config: stage.Config{
			Store:         l.store,
			Steps:         l.config.Steps,
			Device:        s.options.Device.Name,
			CheckDevice:   s.options.Device.Check,
			Slots:         s.run.Slots,
			Work:          owner.workFolder(),
			Lock:          owner.lockFile(),
			AllowCommands: true,
			Observe:       troubles.observe,
			Quit:          abort,
		},
	})
	// A workflow that ends by itself records its own end.
	if ctx.Err() != nil {
		state := records.Interrupted
		if errors.Is(err, ErrCancelled) {
			state = records.Cancelled
		}
		l.recorder().recordStop(ctx, s.run.ID, state)
	}
	return err
}

// window returns how many stages are handed out at once.
//
// Usually that is more than there are slots, so that a slot never stands idle between two short stages. But an
// adaptive sweep should choose each stage in the light of the latest results. And in a sweep of trainings, a
// trial's scoring would wait behind all the trainings, and the ranking would stay empty until the end.
func (l local) window(p *plan.Plan, slots int) int {
	trains := slices.ContainsFunc(p.Templates, func(t *plan.Template) bool {
		known := l.config.Steps[t.Step]
		return known != nil && known.Accelerated
	})
	usesOtherWorkers := slices.ContainsFunc(p.Templates, (*plan.Template).Foreign)
	isSweepOfTrainings := p.Swept && trains && !usesOtherWorkers
	if p.Adaptive() || isSweepOfTrainings {
		return slots
	}
	return max(32, 8*slots)
}

// detach gives the run an owner in the background: this program, resuming it.
func (l local) detach(ctx context.Context, s *submission) error {
	owner := ownershipOf(s.run)
	if owner.isTaken() {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := owner.makeFolder(); err != nil {
		return err
	}
	if err := l.recorder().recordStart(ctx, s.run, s.plan, (*plan.Template).Foreign); err != nil {
		return err
	}
	log, err := os.Create(owner.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(program, s.options.OwnerArgs(s.run.ID)...)
	process.Stdout = log
	process.Stderr = log
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it outlives the terminal
	if err := process.Start(); err != nil {
		return err
	}
	return awaitOwner(process, owner)
}

// awaitOwner returns once a new process has taken the run, or has ended.
func awaitOwner(process *exec.Cmd, owner ownership) error {
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	for !owner.isTaken() {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("the run ended at once (%w); see %s", err, owner.logFile())
			}
			return nil
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// assess goes by the run's lock on the owner's machine, and elsewhere by the owner's pulse in the store.
func (l local) assess(ctx context.Context, recorded records.Run) Run {
	run := Run{Run: recorded}
	owner := ownershipOf(recorded)
	isTaken, isKnown := owner.check()
	switch {
	case isKnown && !isTaken:
		run.State = records.Interrupted
	case isKnown:
		trouble, _ := os.ReadFile(owner.troubleFile()) // there is no such file while all is well
		run.Trouble = string(trouble)
	default:
		lastPulse := l.store.Pulses.Last(ctx, run.ID)
		run.isUnheard = !lastPulse.IsZero() && time.Since(lastPulse) >= records.StaleAfter
		if run.isUnheard {
			run.Trouble = fmt.Sprintf("no sign of life from %s since %s; if that process has ended, "+
				"resume or cancel the run", run.Machine, lastPulse.Local().Format(time.DateTime))
		}
	}
	return run
}

// stop asks the owner to stop, and waits until it has.
func (local) stop(ctx context.Context, run Run) error {
	owner := ownershipOf(run.Run)
	isTaken, isKnown := owner.check()
	if !isKnown && run.isDriven() {
		return step.BadInput("%s belongs to the home %s on %s; cancel it there", run.ID, run.Home, run.Machine)
	}
	if !isTaken {
		return nil
	}
	if err := os.WriteFile(owner.cancelFile(), nil, 0o600); err != nil {
		return err
	}
	for owner.isTaken() {
		if err := recurring.Sleep(ctx, lockPoll); err != nil {
			return err
		}
	}
	return nil
}

// unserved cannot ask the embedded server without starting it, and so names every queue that only others serve.
func (local) unserved(_ context.Context, status schedule.Status) []string {
	return slices.DeleteFunc(status.WaitingQueues(), func(queue string) bool { return !plan.ForeignQueue(queue) })
}
