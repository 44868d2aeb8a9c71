package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// Lease keeps two workers from computing one stage at once. It saves work only: correctness never rests on it.
//
// A lease that has lapsed is never replaced, but followed by the next generation, so that creating an
// object if absent is all it needs. One that is found lapsed tells of a worker that died.
type Lease struct {
	Format  int       `json:"format"`
	Address string    `json:"address"`
	Holder  Holder    `json:"holder"`
	Expires time.Time `json:"expires"`
	Token   string    `json:"token"`

	store      *Store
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
	// Deaths counts the holders before this one that died, and FruitlessDeaths those since the last checkpoint.
	Deaths          int `json:"deaths,omitempty"`
	FruitlessDeaths int `json:"fruitless_deaths,omitempty"`
	// Checkpoint is the step of the stage's highest checkpoint when the last of them died.
	Checkpoint int `json:"checkpoint,omitempty"`
	// Leaving says that the holder was told to stop, so that its end is no death.
	Leaving bool `json:"leaving,omitempty"`
}

// ErrLeased reports a stage that another is computing.
var ErrLeased = errors.New("another worker is computing this stage")

// Succession decides whether to follow the last holder of a lease. It returns the next holder, or why not.
type Succession func(last Lease) (Holder, error)

func (l *Lease) key(generation int) string {
	return fmt.Sprint(leaseFolder, "/", l.Address, ".", generation)
}

// Lapsed reports whether the holder has stopped renewing.
func (l *Lease) Lapsed() bool { return time.Now().After(l.Expires) }

// Acquire takes the lease on an address for a term. If it has been taken before, succeed decides.
func (s *Store) Acquire(ctx context.Context, address string, holder Holder, term time.Duration, succeed Succession) (*Lease, error) {
	l := &Lease{Format: FormatVersion, Address: address, Holder: holder, Token: rand.Text(), store: s, term: term}
	for {
		l.Expires = time.Now().Add(term)
		text, err := json.Marshal(l)
		if err != nil {
			return nil, err
		}
		if err := s.Create(ctx, l.key(l.generation), text); !errors.Is(err, fs.ErrExist) {
			return l, err
		}
		last, err := l.last(ctx)
		if err != nil {
			return nil, err
		}
		if last == nil { // it was just released
			l.Holder, l.generation = holder, 0
			continue
		}
		if l.Holder, err = succeed(*last); err != nil {
			return nil, err
		}
		l.generation = last.generation + 1
	}
}

// last returns the latest generation of the lease, or nil. One that is damaged counts as lapsed.
func (l *Lease) last(ctx context.Context) (*Lease, error) {
	var last *Lease
	for generation := l.generation; ; generation++ {
		next := &Lease{}
		err := l.store.readRecord(ctx, l.key(generation), next)
		if missing(err) {
			return last, nil
		}
		if err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		next.generation = generation
		last = next
	}
}

// held gives ErrLeased once another has taken over.
func (l *Lease) held(ctx context.Context) error {
	last, err := l.last(ctx)
	if err != nil {
		return err
	}
	if last == nil || last.Token != l.Token {
		return ErrLeased
	}
	return nil
}

// Renew extends the lease and stores changes to its Holder, or gives ErrLeased.
func (l *Lease) Renew(ctx context.Context) error {
	if err := l.held(ctx); err != nil {
		return err
	}
	l.Expires = time.Now().Add(l.term)
	return l.store.writeRecord(ctx, l.key(l.generation), l)
}

// Release ends the lease, and those that lapsed before it. If it fails, the lease expires.
func (l *Lease) Release(ctx context.Context) {
	err := l.held(ctx)
	for generation := l.generation; generation >= 0 && err == nil; generation-- {
		err = l.store.Delete(ctx, l.key(generation))
	}
}
