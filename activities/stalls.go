package activities

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
)

// stalls keeps count of an attempt's calls that wait for the store.
type stalls struct {
	stallLock sync.Mutex
	waiting   int
	since     time.Time // when the first of them began to wait
	earlier   time.Duration
	cause     string
	reported  bool // and has not recovered since; a call that gives up and is made again is no news
}

// Waiting implements store.Watcher.
func (a *attempt) Waiting(cause error) {
	a.stallLock.Lock()
	defer a.stallLock.Unlock()
	a.waiting++
	if a.waiting == 1 {
		a.since = time.Now()
		a.cause = sendable("on " + a.machine + ", " + cause.Error())
		if !a.reported {
			a.emit(Event{Kind: Stalled, Message: a.cause})
		}
		a.reported = true
		a.tellTrouble(a.cause)
	}
}

// Ended implements store.Watcher.
func (a *attempt) Ended(answered bool) {
	a.stallLock.Lock()
	a.waiting--
	if a.waiting == 0 {
		a.earlier += time.Since(a.since)
		a.tellTrouble("")
	}
	a.stallLock.Unlock()
	if answered {
		a.noteAnswer()
	}
}

// noteAnswer reports the end of a stall, if the store has answered and no other call waits for it.
func (a *attempt) noteAnswer() {
	a.stallLock.Lock()
	defer a.stallLock.Unlock()
	if a.reported && a.waiting == 0 {
		a.reported = false
		a.emit(Event{Kind: Recovered})
	}
}

// lastCause returns why the attempt last waited for the store.
func (s *stalls) lastCause() string {
	s.stallLock.Lock()
	defer s.stallLock.Unlock()
	return cmp.Or(s.cause, "the store does not answer; check it, and the network")
}

// stalledFor returns how long the attempt has waited for the store in all.
func (s *stalls) stalledFor() time.Duration {
	s.stallLock.Lock()
	defer s.stallLock.Unlock()
	if s.waiting > 0 {
		return s.earlier + time.Since(s.since)
	}
	return s.earlier
}

// handBack says why this worker cannot compute the stage. The record goes stale unless that happens again.
func (a *attempt) handBack(ctx context.Context, cause string) {
	if !a.start.IsZero() || a.isNews(cause) {
		a.emit(Event{Kind: Declined, Message: cause})
	}
	if a.stage == nil {
		return
	}
	ctx, cancel := store.Parting(ctx, releasing)
	defer cancel()
	progress := store.Progress{Key: a.stage.Key, Name: a.stage.Name, Machine: a.machine, Trouble: cause}
	_ = a.Store.SaveProgress(ctx, a.request.Run, progress) // the worker's own log has it too
}

// isNews reports whether this worker has not lately said the same of the stage, which may come to it every few seconds.
func (a *attempt) isNews(message string) bool {
	known, _ := a.said.ContainsOrAdd(a.request.Submission+a.key()+message, struct{}{})
	return !known
}
