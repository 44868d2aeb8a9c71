package stage

import (
	"cmp"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
)

// stalls is the bucket.Watcher of an attempt. It keeps count of the calls that wait for the store.
type stalls struct {
	attempt *attempt

	mu      sync.Mutex
	waiting int
	// since is when the first of the calls that now wait began to, and earlier is the length of all past stalls.
	since   time.Time
	earlier time.Duration
	cause   string
	// isReported says that people have been told of a stall, and not yet of its end. A call that gives up and is
	// made again is then no news.
	isReported bool
}

// Waiting implements bucket.Watcher.
func (s *stalls) Waiting(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting++
	if s.waiting > 1 {
		return
	}
	s.since = time.Now()
	s.cause = sendable("on " + s.attempt.worker.machine + ", " + cause.Error())
	if !s.isReported {
		s.attempt.emit(event.Event{Kind: event.Stalled, Message: s.cause})
	}
	s.isReported = true
	s.attempt.supervisor.TellTrouble(s.cause)
}

// Ended implements bucket.Watcher.
func (s *stalls) Ended(answered bool) {
	s.mu.Lock()
	s.waiting--
	if s.waiting == 0 {
		s.earlier += time.Since(s.since)
		s.attempt.supervisor.TellTrouble("")
	}
	s.mu.Unlock()
	if answered {
		s.noteAnswer()
	}
}

// noteAnswer is called when the store has answered. It reports the end of a stall, if no other call still waits.
func (s *stalls) noteAnswer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isReported && s.waiting == 0 {
		s.isReported = false
		s.attempt.emit(event.Event{Kind: event.Recovered})
	}
}

// lastCause returns why the attempt last waited for the store.
func (s *stalls) lastCause() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.cause, "the store does not answer; check it, and the network")
}

// total returns how long the attempt has waited for the store in all.
func (s *stalls) total() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > 0 {
		return s.earlier + time.Since(s.since)
	}
	return s.earlier
}
