package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/step"
)

// Probe checks that the store allows all that a run does, and that it refuses to create an object
// twice. It marks the place as a store.
func (s *Store) Probe(ctx context.Context) error {
	key := layout.Leases + "/probe-" + rand.Text()
	if err := s.objects.Create(ctx, key, []byte("1")); err != nil {
		return s.cannotBe(ctx, "written", err)
	}
	// The object is deleted whatever the checks find, so their error waits until then.
	fault := s.probeWith(ctx, key)
	if err := s.objects.Delete(ctx, key); err != nil {
		return s.cannotBe(ctx, "cleared", err)
	}
	if fault != nil {
		return fault
	}
	return s.objects.Mark(ctx)
}

// probeWith makes the checks that need an object to exist.
func (s *Store) probeWith(ctx context.Context, key string) error {
	if _, err := s.objects.List(ctx, layout.Holds); err != nil {
		return s.cannotBe(ctx, "listed", err)
	}
	if _, err := bucket.Read(ctx, s.objects, key); err != nil {
		return s.cannotBe(ctx, "read", err)
	}
	err := s.objects.Create(ctx, key, []byte("2"))
	if err == nil {
		return step.BadInput("the store %s does not honour conditional writes (If-None-Match), "+
			"without which results could be mixed up; use a newer server", s.Location)
	}
	if !errors.Is(err, fs.ErrExist) {
		return s.cannotBe(ctx, "written", err)
	}
	return nil
}

func (s *Store) cannotBe(ctx context.Context, action string, cause error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return step.BadInput("the store %s cannot be %s: %w", s.Location, action, cause)
}
