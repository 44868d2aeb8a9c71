package stage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/ldfpg/ldfpg/internal/recurring"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/step"
)

const (
	renewalsPerTerm = 5
	// shortestGrace is the least time that the holder of a lapsed lease gets to renew it.
	shortestGrace = 3 * time.Second
)

var errJustLapsed = errors.New("the lease has lapsed")

func (a *attempt) leaseTerm() time.Duration { return a.supervisor.Silence() }

// acquire takes the stage's lease. If it finds one that has lapsed, it gives the holder a little time to renew it.
func (a *attempt) acquire(ctx context.Context) (*leases.Lease, error) {
	own := leases.Holder{
		Run:        a.ticket.Run,
		Submission: a.ticket.SubmissionID,
		Stage:      a.stage.Key,
		Machine:    a.worker.machine,
		Lock:       step.RawPath(a.worker.Lock),
	}
	var lapsedAt *time.Time
	follow := func(last leases.Lease) (leases.Holder, error) {
		switch {
		case a.isDead(last.Holder):
			return own, nil
		case last.Lapsed() && lapsedAt == nil:
			lapsedAt = &last.Expires
			return own, errJustLapsed
		case last.Lapsed() && last.Expires.Equal(*lapsedAt):
			return a.countDeath(ctx, own, last.Holder)
		case last.Holder.Run == own.Run:
			return own, withKind(Busy, leases.ErrLeased)
		}
		holder := last.Holder
		err := fmt.Errorf("another run is computing this stage: %s on %s", holder.Run, holder.Machine)
		return own, withKind(Shared, err)
	}
	lease, err := a.store.Leases.Acquire(ctx, a.place.Address, own, a.leaseTerm(), follow)
	if !errors.Is(err, errJustLapsed) {
		return lease, err
	}

	a.slot.leave()
	if err := recurring.Sleep(ctx, a.grace(*lapsedAt)); err != nil {
		return nil, err
	}
	if err := a.slot.take(); err != nil {
		return nil, err
	}
	return a.store.Leases.Acquire(ctx, a.place.Address, own, a.leaseTerm(), follow)
}

// grace returns the time that the holder of a lapsed lease gets to renew it.
//
// A dead worker's lease is found soon after it has lapsed. One that lapsed long ago points to an outage, in which
// the holder's last request may still hang, so that holder gets longer. The random part keeps stages that died
// together from coming back together.
func (a *attempt) grace(lapsedAt time.Time) time.Duration {
	longest := a.renewalPatience() + shortestGrace
	grace := min(max(time.Since(lapsedAt)/2, shortestGrace), longest)
	return grace + rand.N(shortestGrace/10)
}

// renewalPatience is how long a holder waits for one renewal before it begins another.
func (a *attempt) renewalPatience() time.Duration { return max(a.leaseTerm()/2, shortestGrace) }

// isDead reports whether a lease's holder is known to be gone, so that no one need wait for the lease to lapse.
// That can be known of a local run's owner on this machine, which keeps a file locked while it lives.
func (a *attempt) isDead(holder leases.Holder) bool {
	if holder.Lock == "" || holder.Machine != a.worker.machine {
		return false
	}
	if string(holder.Lock) == a.worker.Lock {
		// This process has that lock now, so any other submission was an earlier owner's.
		return holder.Submission != a.ticket.SubmissionID
	}
	lock := flock.New(string(holder.Lock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, _ := lock.TryRLock() // another user's lock cannot be opened, and then counts as held
	return isFree
}

// keepRenewing renews the lease until stop is called, and calls lost if another attempt takes it. It goes on
// after ctx has ended, while the step saves its checkpoint, and notes at once that the holder is leaving.
func (a *attempt) keepRenewing(ctx context.Context, lease *leases.Lease, lost func(error)) (stop func()) {
	renewing, endRenewals := context.WithCancel(context.WithoutCancel(ctx))
	renewals := recurring.Start(a.leaseTerm()/renewalsPerTerm, func() {
		lease.Holder.Leaving = ctx.Err() != nil && !a.lostDevice.Load()
		// A renewal that runs out of time is followed at once by the next, which is overdue by then.
		once, cancel := context.WithTimeout(renewing, a.renewalPatience())
		defer cancel()
		err := lease.Renew(once)
		if err == nil {
			a.stalls.noteAnswer()
		} else if errors.Is(err, leases.ErrLeased) {
			lost(err)
		}
	})
	stopWatching := context.AfterFunc(ctx, renewals.Nudge)
	return func() {
		stopWatching()
		endRenewals()
		renewals.Stop()
	}
}
