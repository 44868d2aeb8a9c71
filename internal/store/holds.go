package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// hold announces work that others must respect for a while: a gc that is deleting, or artifacts that it must leave.
//
// A gc announces itself and then reads what is wanted. Everyone else records what they want, and then waits for
// the gcs that are announced. So either the gc sees the wish, or the wisher sees what the gc has left.
type hold struct {
	Format     int       `json:"format"`
	Expires    time.Time `json:"expires"`
	Collecting bool      `json:"collecting,omitempty"`
	Addresses  []string  `json:"addresses,omitempty"`
}

const holdTerm = 5 * time.Minute

func newHoldKey() string { return holdFolder + "/" + rand.Text() + ".json" }

// AwaitGC waits until no gc is acting on what it read before this call. Call it after recording a wish.
func (s *Store) AwaitGC(ctx context.Context) error {
	objects, err := s.listOwn(ctx, holdFolder)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := s.awaitHold(ctx, o.Key); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) awaitHold(ctx context.Context, key string) error {
	for {
		var h hold
		err := s.readRecord(ctx, key, &h)
		if missing(err) || errors.Is(err, ErrDamaged) {
			return nil
		}
		if err != nil || !h.Collecting || time.Now().After(h.Expires) {
			return err
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// holdAddresses keeps gc off some addresses until release is called.
func (s *Store) holdAddresses(ctx context.Context, addresses []string) (release func(), err error) {
	key := newHoldKey()
	renew := func() error {
		return s.writeRecord(ctx, key, hold{Format: FormatVersion, Expires: time.Now().Add(holdTerm), Addresses: addresses})
	}
	if err := renew(); err != nil {
		return nil, err
	}
	holding, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(holding, holdTerm/10) == nil {
			_ = renew() // the next renewal comes long before the hold expires
		}
	}()
	release = func() {
		stop()
		<-stopped
		_ = s.Delete(context.WithoutCancel(ctx), key) // it expires by itself
	}
	if err := s.AwaitGC(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
