package stage

import (
	"errors"
	"sync/atomic"
)

// slot is an attempt's share of its worker.
type slot struct {
	worker  *InProcess
	isTaken bool
	// others counts the slots that the attempt keeps empty, to have the worker to itself.
	others atomic.Int64
}

func (s *slot) take() error {
	s.isTaken = s.worker.slots.TryAcquire(1)
	if !s.isTaken {
		return withKind(Interrupted, errors.New("the worker has no free slot"))
	}
	return nil
}

func (s *slot) leave() {
	s.freeOthers()
	if s.isTaken {
		s.worker.slots.Release(1)
		s.isTaken = false
	}
}

// takeOthers takes all the worker's other slots, and reports whether they were free.
func (s *slot) takeOthers() bool {
	s.freeOthers()
	others := int64(s.worker.Slots - 1)
	if !s.worker.slots.TryAcquire(others) {
		return false
	}
	s.others.Store(others)
	return true
}

// freeOthers may be called from any goroutine.
func (s *slot) freeOthers() { s.worker.slots.Release(s.others.Swap(0)) }
