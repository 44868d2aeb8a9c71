// Package objects is what the parts of a store share: versioned JSON records, checked downloads,
// and listings that hold only the program's own objects.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
)

// Store is the bucket of a store, with what messages about it need.
type Store struct {
	bucket.Bucket
	// Location names the store for people. It never holds a secret.
	Location string
	// Warn is told of what was passed over.
	Warn func(message string)
}

// ListOwn lists the objects under a folder whose names the program gave.
func (s *Store) ListOwn(ctx context.Context, folder string) ([]bucket.Object, error) {
	listed, err := s.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	isForeign := func(object bucket.Object) bool { return layout.OwnerOf(object.Key) == "" }
	return slices.DeleteFunc(listed, isForeign), nil
}

// Clear deletes the program's objects under a folder.
func (s *Store) Clear(ctx context.Context, folder string) error {
	listed, err := s.ListOwn(ctx, folder)
	if err != nil {
		return err
	}
	for _, object := range listed {
		if err := s.Delete(ctx, object.Key); err != nil {
			return err
		}
	}
	return nil
}

// Mark writes the object that says that the place is a store, unless it is there.
func (s *Store) Mark(ctx context.Context) error {
	if _, err := bucket.Read(ctx, s, layout.MarkerKey); !IsMissing(err) {
		return err
	}
	err := s.Create(ctx, layout.MarkerKey, []byte(`{"format":1}`+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Damaged returns the error for an object that is not as it was written.
func (s *Store) Damaged(key string) error {
	return fmt.Errorf("%s in %s is missing or %w", key, s.Location, bucket.ErrDamaged)
}

// IsMissing reports whether an error says that there is no such object.
func IsMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// IsDamaged reports whether an error says that an object is not as it was written.
func IsDamaged(err error) bool { return errors.Is(err, bucket.ErrDamaged) }

// IsLost reports whether an error says that an object is missing or damaged.
func IsLost(err error) bool { return IsMissing(err) || IsDamaged(err) }

// NotOne words a count of matches for a message that wanted exactly one: "no run", or "2 runs".
func NotOne(count int, thing string) string {
	if count == 0 {
		return "no " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}
