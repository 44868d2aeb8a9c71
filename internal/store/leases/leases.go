// Package leases keeps two workers from computing one stage at once. That only saves work:
// correctness never rests on it.
//
// A lease that has lapsed is never replaced, but followed by the next generation. So all that a
// lease needs of a bucket is to create an object if it is absent.
package leases

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// ErrLeased reports a stage that another is computing.
var ErrLeased = errors.New("another worker is computing this stage")

// Lease is the right to compute a stage. One that is found lapsed tells of a worker that died.
type Lease struct {
	Format  int       `json:"format"`
	Address string    `json:"address"`
	Holder  Holder    `json:"holder"`
	Expires time.Time `json:"expires"`
	Token   string    `json:"token"`

	objects    *objects.Store
	term       time.Duration
	generation int
}

// Holder says who has a lease, and what became of those before.
type Holder struct {
	Run        string `json:"run"`
	Submission string `json:"submission,omitempty"`
	Stage      string `json:"stage"`
	Machine    string `json:"machine"`
	// Lock is a file on that machine that is locked while the holder lives.
	Lock step.RawPath `json:"lock,omitempty"`
	// Deaths counts the holders before this one that died.
	Deaths int `json:"deaths,omitempty"`
	// FruitlessDeaths counts those of them that died since the last checkpoint.
	FruitlessDeaths int `json:"fruitless_deaths,omitempty"`
	// Checkpoint is the training step of the stage's highest checkpoint when the last of them died.
	Checkpoint int `json:"checkpoint,omitempty"`
	// Leaving says that the holder was told to stop, so that its end is no death.
	Leaving bool `json:"leaving,omitempty"`
}

// Succession decides whether to follow the last holder of a lease.
// It returns the next holder, or why there is to be none.
type Succession func(last Lease) (Holder, error)

// Store has the leases of a store.
type Store struct{ objects *objects.Store }

// New returns the leases among a store's objects.
func New(all *objects.Store) *Store { return &Store{all} }

// Acquire takes the lease on an address for a term. If it has been taken before, succeed decides.
func (s *Store) Acquire(
	ctx context.Context, address string, holder Holder, term time.Duration, succeed Succession,
) (*Lease, error) {
	lease := &Lease{
		Format:  objects.FormatVersion,
		Address: address,
		Holder:  holder,
		Token:   rand.Text(),
		objects: s.objects,
		term:    term,
	}
	for {
		lease.Expires = time.Now().Add(term)
		err := s.objects.CreateRecord(ctx, lease.key(lease.generation), lease)
		if !errors.Is(err, fs.ErrExist) {
			return lease, err
		}
		last, err := lease.last(ctx)
		if err != nil {
			return nil, err
		}
		if last == nil { // It has just been released, so the generations start again.
			lease.Holder = holder
			lease.generation = 0
			continue
		}
		lease.Holder, err = succeed(*last)
		if err != nil {
			return nil, err
		}
		lease.generation = last.generation + 1
	}
}

// Leased returns the addresses whose lease has not lapsed.
func (s *Store) Leased(ctx context.Context) ([]string, error) {
	all, err := objects.ReadFolder[Lease](ctx, s.objects, layout.Leases)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, lease := range all {
		if !lease.Lapsed() {
			addresses = append(addresses, lease.Address)
		}
	}
	return addresses, nil
}

// Lapsed reports whether the holder has stopped renewing.
func (l *Lease) Lapsed() bool { return time.Now().After(l.Expires) }

// Renew extends the lease and stores changes to its Holder, or gives ErrLeased.
func (l *Lease) Renew(ctx context.Context) error {
	if err := l.checkHeld(ctx); err != nil {
		return err
	}
	l.Expires = time.Now().Add(l.term)
	return l.objects.WriteRecord(ctx, l.key(l.generation), l)
}

// Release ends the lease, and those that lapsed before it. If that fails, the lease expires.
func (l *Lease) Release(ctx context.Context) {
	if err := l.checkHeld(ctx); err != nil {
		return
	}
	for generation := l.generation; generation >= 0; generation-- {
		if err := l.objects.Delete(ctx, l.key(generation)); err != nil {
			return
		}
	}
}

func (l *Lease) key(generation int) string {
	return fmt.Sprintf("%s/%s.%d", layout.Leases, l.Address, generation)
}

// last returns the latest generation from this one on, or nil. A damaged one counts as lapsed.
func (l *Lease) last(ctx context.Context) (*Lease, error) {
	var last *Lease
	for generation := l.generation; ; generation++ {
		next := &Lease{generation: generation}
		err := l.objects.ReadRecord(ctx, l.key(generation), next)
		if objects.IsMissing(err) {
			return last, nil
		}
		if err != nil && !objects.IsDamaged(err) {
			return nil, err
		}
		last = next
	}
}

// checkHeld gives ErrLeased once another has taken over.
func (l *Lease) checkHeld(ctx context.Context) error {
	last, err := l.last(ctx)
	if err != nil {
		return err
	}
	if last == nil || last.Token != l.Token {
		return ErrLeased
	}
	return nil
}
