package activities

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// A stage fails once so many workers have died with it since its last checkpoint, or in all.
	mostFruitlessDeaths, mostDeaths = 5, 200
	// A stage is a suspect after so many. It then has a worker to itself until its next checkpoint, so that a
	// stage that only shared its worker with the guilty one is not blamed.
	suspectDeaths = 3
	// shortestRevival is the least time that the holder of a lapsed lease gets to renew it.
	shortestRevival = 3 * time.Second
	// claimPatience is how long a worker waits for the store before it has begun a stage.
	claimPatience = 2 * time.Minute
	// releasing is the time that a try gets for giving its lease back. After that the lease expires.
	releasing = 3 * time.Second
)

var errJustLapsed = errors.New("the lease has lapsed")

// claim takes a slot and the stage's lease, and computes the stage if it is still missing by then. It waits for
// neither, so that no slot stands idle.
func (a *attempt) claim(ctx context.Context) error {
	if err := ctx.Err(); err != nil { // a stopping worker may be handed the retry of the stage that it just stopped
		return err
	}
	if err := a.takeSlot(); err != nil {
		return err
	}
	defer a.leaveSlot()

	// A worker that alone is cut off from the store must not sit on stages that it has not begun.
	preparing, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	lease, err := a.prepare(preparing)
	if err != nil && preparing.Err() != nil {
		return kindError{errors.New(a.lastCause()), HandedBack}
	}
	if err != nil || lease == nil {
		return err
	}
	err = a.underLease(ctx, lease)
	if !a.lostDevice.Load() { // which counts as the death of the worker
		parting, cancel := store.Parting(ctx, releasing)
		defer cancel()
		lease.Release(parting)
	}
	return err
}

func (a *attempt) takeSlot() error {
	a.hasSlot = a.slots.TryAcquire(1)
	if !a.hasSlot {
		return kindError{errors.New("the worker has no free slot"), Interrupted}
	}
	return nil
}

func (a *attempt) leaveSlot() {
	a.clearSuspect()
	if a.hasSlot {
		a.slots.Release(1)
		a.hasSlot = false
	}
}

// prepare returns no lease for a stage that the store has.
func (a *attempt) prepare(ctx context.Context) (*store.Lease, error) {
	p, err := a.plan(ctx, a.request.Plan)
	if err != nil {
		return nil, err
	}
	a.stage = p.Graph().Stage(a.request.Ticket)
	if done, err := a.locate(ctx); done || err != nil {
		return nil, err
	}
	if err := a.admit(); err != nil {
		return nil, err
	}
	return a.acquire(ctx)
}

// locate finds the stage's place, and reports whether its artifact is there.
func (a *attempt) locate(ctx context.Context) (done bool, err error) {
	a.locator.Store = a.Store
	a.place, err = a.locator.Locate(ctx, a.stage)
	switch {
	case err != nil || a.place.Artifact != nil:
		return true, err
	case a.stage.Pinned != "":
		return false, step.BadInput("the artifact %.12s is gone or damaged; compute or copy it again", a.stage.Pinned)
	case a.place.Address == "":
		return false, errInputGone
	}
	return false, nil
}

// admit refuses a stage that this worker cannot compute. A team may have another worker that can.
func (a *attempt) admit() error {
	a.def = a.Steps[a.stage.Step]
	var err error
	switch {
	case a.def == nil || a.def.Version != a.stage.Version:
		err = fmt.Errorf("the worker on %s does not have version %d of the step %s; start a worker that has it, "+
			"or cancel the run and resume it with the workers' build", a.machine, a.stage.Version, a.stage.Step)
	case a.def.RunsCommands && !a.AllowCommands:
		err = fmt.Errorf("the worker on %s does not run commands; start one with --allow-exec", a.machine)
	case a.stage.Queue == plan.GPUQueue && a.Config.Device == "cpu":
		err = fmt.Errorf("the stage asks for a GPU, and the worker on %s has none; "+
			"remove its queue, or run it where there is one", a.machine)
	default:
		return nil
	}
	if a.ownsRun() {
		return step.Permanent(err)
	}
	return kindError{err, HandedBack}
}

func (a *attempt) acquire(ctx context.Context) (*store.Lease, error) {
	own := store.Holder{
		Run: a.request.Run, Submission: a.request.Submission, Stage: a.stage.Key, Machine: a.machine, Lock: step.RawPath(a.Lock),
	}
	var lapsedAt *time.Time
	succeed := func(last store.Lease) (store.Holder, error) {
		switch {
		case a.isDead(last.Holder):
			return own, nil
		case last.Lapsed() && lapsedAt == nil:
			lapsedAt = &last.Expires
			return own, errJustLapsed
		case last.Lapsed() && last.Expires.Equal(*lapsedAt):
			return a.countDeath(ctx, own, last.Holder)
		case last.Holder.Run == own.Run:
			return own, kindError{store.ErrLeased, Busy}
		}
		return own, kindError{fmt.Errorf("another run is computing this stage: %s on %s", last.Holder.Run, last.Holder.Machine), Shared}
	}
	lease, err := a.Store.Acquire(ctx, a.place.Address, own, a.leaseTerm, succeed)
	if !errors.Is(err, errJustLapsed) {
		return lease, err
	}
	a.leaveSlot()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(a.revival(*lapsedAt)):
	}
	if err := a.takeSlot(); err != nil {
		return nil, err
	}
	return a.Store.Acquire(ctx, a.place.Address, own, a.leaseTerm, succeed)
}

// renewalPatience is how long a holder waits for one renewal before it begins another.
func (a *attempt) renewalPatience() time.Duration { return max(a.leaseTerm/2, shortestRevival) }

// revival returns the time that the holder of a lapsed lease gets to renew it. A dead worker's lease is found soon
// after it lapsed. One that lapsed long ago tells of an outage, in which the holder's last request may still hang.
// The random part keeps stages that died together from coming back together.
func (a *attempt) revival(lapsedAt time.Time) time.Duration {
	longest := a.renewalPatience() + shortestRevival
	return min(max(time.Since(lapsedAt)/2, shortestRevival), longest) + rand.N(shortestRevival/10)
}

// isDead reports whether a lease's holder is known to be gone, so that no one need wait for it to lapse.
func (a *attempt) isDead(h store.Holder) bool {
	if h.Lock == "" || h.Machine != a.machine {
		return false
	}
	if string(h.Lock) == a.Lock { // this process has the run's lock now
		return h.Submission != a.request.Submission
	}
	lock := flock.New(string(h.Lock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, _ := lock.TryRLock() // another user's lock cannot be opened, and proves nothing
	return free
}

// countDeath returns the holder that follows one whose lease has lapsed.
func (a *attempt) countDeath(ctx context.Context, next, last store.Holder) (store.Holder, error) {
	wasTeamWorker := last.Lock == ""
	if !wasTeamWorker || last.Leaving {
		return next, nil
	}
	var err error
	if next.Checkpoint, err = a.Store.CheckpointStep(ctx, a.place.Address); err != nil {
		return next, err
	}
	next.Deaths = last.Deaths + 1
	next.FruitlessDeaths = 1
	if next.Checkpoint == last.Checkpoint {
		next.FruitlessDeaths += last.FruitlessDeaths
	}
	if next.FruitlessDeaths >= suspectDeaths && next.FruitlessDeaths < mostFruitlessDeaths {
		return next, a.takeAllSlots(next.Deaths)
	}
	return next, nil
}

func (a *attempt) takeAllSlots(deaths int) error {
	a.clearSuspect()
	others := int64(a.Slots - 1)
	if !a.slots.TryAcquire(others) {
		cause := fmt.Errorf("%d workers died while computing it, so it waits for one with no other stage", deaths)
		return kindError{cause, HandedBack}
	}
	a.extraSlots.Store(others)
	return nil
}

func (a *attempt) clearSuspect() { a.slots.Release(a.extraSlots.Swap(0)) }

func (a *attempt) underLease(outer context.Context, lease *store.Lease) error {
	if done, err := a.locate(outer); done || err != nil {
		return err
	}
	if h := lease.Holder; h.FruitlessDeaths >= mostFruitlessDeaths || h.Deaths >= mostDeaths {
		return step.Permanent(fmt.Errorf("its worker died %d times while computing it, so the stage is likely what kills it; "+
			"look in the workers' logs for a crash, and give them more memory or fewer --slots", h.Deaths))
	}
	a.start = time.Now()
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	defer a.keepRenewing(outer, lease, stop)()
	defer a.keepPublishing(ctx)()
	err := a.compute(ctx)
	if err != nil && errors.Is(context.Cause(ctx), store.ErrLeased) {
		return kindError{store.ErrLeased, Busy}
	}
	return err
}

// keepRenewing calls lost if another takes the lease. It goes on after ctx has ended, while the step saves its
// checkpoint, and notes at once that the holder is leaving.
func (a *attempt) keepRenewing(ctx context.Context, lease *store.Lease, lost func(error)) (stop func()) {
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	nudges := make(chan struct{}, 1)
	stopWatching := context.AfterFunc(ctx, func() { nudge(nudges) })
	stopTicker := every(a.leaseTerm/beatsPerSilence, nudges, func() {
		lease.Holder.Leaving = ctx.Err() != nil && !a.lostDevice.Load()
		once, cancel := context.WithTimeout(renewing, a.renewalPatience())
		defer cancel()
		err := lease.Renew(once) // one that runs out of time leaves the next tick due
		if errors.Is(err, store.ErrLeased) {
			lost(err)
		} else if err == nil {
			a.noteAnswer()
		}
	})
	return func() {
		stopWatching()
		cancel()
		stopTicker()
	}
}
