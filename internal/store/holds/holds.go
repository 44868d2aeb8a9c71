// Package holds keeps a gc and all other work out of each other's way.
//
// A gc announces itself, and then reads what is wanted. Everyone else records what they want, and
// then waits for the gcs that are announced. So either the gc sees what is wanted, or the one who
// wants it sees what the gc has left.
package holds

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

const (
	// term is how long addresses stay held after their holder has died.
	term          = 5 * time.Minute
	renewalPeriod = term / 10
	pollPeriod    = 100 * time.Millisecond
)

// hold is the stored record of a gc that is deleting, or of addresses that a gc must leave.
type hold struct {
	Format     int       `json:"format"`
	Expires    time.Time `json:"expires"`
	Collecting bool      `json:"collecting,omitempty"`
	Addresses  []string  `json:"addresses,omitempty"`
}

func (h hold) expired() bool { return time.Now().After(h.Expires) }

func newKey() string { return layout.Holds + "/" + rand.Text() + ".json" }

// Store has the holds of a store.
type Store struct{ objects *objects.Store }

// New returns the holds among a store's objects.
func New(all *objects.Store) *Store { return &Store{all} }

// AnnounceGC makes others wait for a gc, until a time or until withdraw is called.
func (s *Store) AnnounceGC(ctx context.Context, until time.Time) (withdraw func() error, err error) {
	key := newKey()
	announcement := hold{Format: objects.FormatVersion, Expires: until, Collecting: true}
	err = s.objects.WriteRecord(ctx, key, announcement)
	// A store that is full takes no announcement, and must still be cleared.
	if err != nil && !bucket.IsFull(err) {
		return nil, err
	}
	return func() error { return s.objects.Delete(context.WithoutCancel(ctx), key) }, nil
}

// AwaitGC waits until no gc is acting on what it read before this call.
// Call it after recording what is wanted.
func (s *Store) AwaitGC(ctx context.Context) error {
	listed, err := s.objects.ListOwn(ctx, layout.Holds)
	if err != nil {
		return err
	}
	for _, object := range listed {
		if err := s.await(ctx, object.Key); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) await(ctx context.Context, key string) error {
	for {
		var h hold
		err := s.objects.ReadRecord(ctx, key, &h)
		if objects.IsLost(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if !h.Collecting || h.expired() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollPeriod):
		}
	}
}

// Hold keeps gc off some addresses until release is called.
func (s *Store) Hold(ctx context.Context, addresses ...string) (release func(), err error) {
	key := newKey()
	if err := s.renew(ctx, key, addresses); err != nil {
		return nil, err
	}
	released := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() { s.keepRenewing(ctx, key, addresses, released) })
	release = func() {
		close(released)
		renewing.Wait()
		_ = s.objects.Delete(context.WithoutCancel(ctx), key) // If this fails, the hold expires.
	}
	if err := s.AwaitGC(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (s *Store) renew(ctx context.Context, key string, addresses []string) error {
	renewed := hold{Format: objects.FormatVersion, Expires: time.Now().Add(term), Addresses: addresses}
	return s.objects.WriteRecord(ctx, key, renewed)
}

func (s *Store) keepRenewing(ctx context.Context, key string, addresses []string, released <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-released:
			return
		case <-time.After(renewalPeriod):
			_ = s.renew(ctx, key, addresses) // The next renewal comes long before the hold expires.
		}
	}
}

// Held returns the addresses that a gc must leave.
func (s *Store) Held(ctx context.Context) ([]string, error) {
	all, err := objects.ReadFolder[hold](ctx, s.objects, layout.Holds)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, h := range all {
		if !h.expired() {
			addresses = append(addresses, h.Addresses...)
		}
	}
	return addresses, nil
}
