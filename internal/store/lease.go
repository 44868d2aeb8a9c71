package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

const leaseFolder = "leases"

// LeaseTerm is how long a lease lasts unless it is renewed.
const LeaseTerm = 30 * time.Second

// Lease keeps two people from computing one stage at once. It saves work only: correctness never rests on it.
//
// A lease that has lapsed is never replaced, but followed by the next generation, so that creating an
// object if absent is all it needs.
type Lease struct {
	Format  int       `json:"format"`
	Address string    `json:"address"`
	Holder  Holder    `json:"holder"`
	Expires time.Time `json:"expires"`
	Token   string    `json:"token"`

	store      *Store
	generation int
}

// Holder says who has a lease, so that others can tell without waiting that it is dead.
type Holder struct {
	Run     string `json:"run"`
	Stage   string `json:"stage"`
	Machine string `json:"machine"`
	Lock    string `json:"lock,omitempty"` // a file on that machine that is locked while the holder lives
}

// ErrLeased reports a stage that another is computing.
var ErrLeased = errors.New("another run is computing this stage")

func (l *Lease) key(generation int) string {
	return fmt.Sprint(leaseFolder, "/", l.Address, ".", generation)
}

// Acquire takes the lease on an address, unless another holds it whom dead does not rule out.
func (s *Store) Acquire(ctx context.Context, address string, holder Holder, dead func(Holder) bool) (*Lease, error) {
	l := &Lease{Format: FormatVersion, Address: address, Holder: holder, Token: rand.Text(), store: s}
	for {
		l.Expires = time.Now().Add(LeaseTerm)
		text, err := json.Marshal(l)
		if err == nil {
			err = s.Create(ctx, l.key(l.generation), text)
		}
		if !errors.Is(err, fs.ErrExist) {
			return l, err
		}
		var other Lease
		switch err := s.readRecord(ctx, l.key(l.generation), &other); {
		case missing(err): // just released
		case err == nil && time.Now().Before(other.Expires) && !dead(other.Holder):
			return nil, fmt.Errorf("%w: %s on %s", ErrLeased, other.Holder.Run, other.Holder.Machine)
		case err == nil || errors.Is(err, ErrDamaged):
			l.generation++
		default:
			return nil, err
		}
	}
}

// held gives ErrLeased once another has taken over.
func (l *Lease) held(ctx context.Context) error {
	var own Lease
	err := l.store.readRecord(ctx, l.key(l.generation), &own)
	if err == nil && own.Token == l.Token {
		if err = l.store.readRecord(ctx, l.key(l.generation+1), &own); missing(err) {
			return nil
		}
	}
	if err == nil || missing(err) {
		return ErrLeased
	}
	return err
}

// Renew extends the lease, or gives ErrLeased.
func (l *Lease) Renew(ctx context.Context) error {
	if err := l.held(ctx); err != nil {
		return err
	}
	l.Expires = time.Now().Add(LeaseTerm)
	return l.store.writeRecord(ctx, l.key(l.generation), l)
}

// Release ends the lease, and those that lapsed before it. If it fails, the lease expires.
func (l *Lease) Release(ctx context.Context) {
	err := l.held(ctx)
	for generation := l.generation; generation >= 0 && err == nil; generation-- {
		err = l.store.Delete(ctx, l.key(generation))
	}
}
