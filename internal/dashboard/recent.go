package dashboard

import (
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	shortestRest = 500 * time.Millisecond
	// restFactor keeps a watched sweep from spending more than a fifth of the time on reading the store.
	restFactor = 4
	// longestWait is how long a page waits for news before it makes do with the last.
	longestWait = 300 * time.Millisecond
)

// recent keeps something that is slow to read from a large store. load never runs beside itself.
type recent[T any] struct {
	load    func() (T, error)
	loading singleflight.Group
	last    atomic.Pointer[reading[T]]
}

type reading[T any] struct {
	value   T
	err     error
	expires time.Time
}

func (r *recent[T]) get() (T, error) {
	if last := r.last.Load(); last == nil {
		<-r.refresh()
	} else if time.Now().After(last.expires) {
		select {
		case <-r.refresh():
		case <-time.After(longestWait):
		}
	}
	last := r.last.Load()
	return last.value, last.err
}

func (r *recent[T]) refresh() <-chan singleflight.Result {
	return r.loading.DoChan("", func() (any, error) {
		start := time.Now()
		value, err := r.load()
		rest := max(shortestRest, restFactor*time.Since(start))
		r.last.Store(&reading[T]{value: value, err: err, expires: time.Now().Add(rest)})
		return nil, nil
	})
}
