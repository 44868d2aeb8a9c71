package objects

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/version"
)

const (
	// FormatVersion is the version of the records that the store writes.
	FormatVersion = 1
	// newestFormat is the newest version that this release reads. So far only plans have it.
	newestFormat = 2
)

// WriteRecord stores a record as JSON, in place of any that has the key.
func (s *Store) WriteRecord(ctx context.Context, key string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return bucket.Write(ctx, s, key, data)
}

// CreateRecord stores a record as JSON if the key is free, and otherwise returns fs.ErrExist.
func (s *Store) CreateRecord(ctx context.Context, key string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.Create(ctx, key, data)
}

// ReadRecord decodes a JSON object that has a field "format". One that cannot be decoded is damaged,
// unless a later release wrote it.
func (s *Store) ReadRecord(ctx context.Context, key string, record any) error {
	data, err := bucket.Read(ctx, s, key)
	if err != nil {
		return err
	}
	what := key + " in " + s.Location
	if err := version.CheckFormat(what, formatOf(data), newestFormat); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Parameters must keep their digits, since stage keys hash them.
	if err := decoder.Decode(record); err != nil {
		return fmt.Errorf("%s is %w: %w", what, bucket.ErrDamaged, err)
	}
	return nil
}

// formatOf returns a record's version, or 0 if it has none that can be read.
func formatOf(data []byte) int {
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return 0
	}
	return header.Format
}

// ReadFolder decodes every record in a folder, as ReadListed does.
func ReadFolder[T any](ctx context.Context, s *Store, folder string) ([]T, error) {
	listed, err := s.ListOwn(ctx, folder)
	if err != nil {
		return nil, err
	}
	return ReadListed[T](ctx, s, listed)
}

// ReadListed decodes some records. It leaves out one that has gone since it was listed, and one
// that is damaged, which must not hide the others.
func ReadListed[T any](ctx context.Context, s *Store, listed []bucket.Object) ([]T, error) {
	records := make([]T, len(listed))
	losses := make([]error, len(listed))
	err := parallel.Waiting(ctx, len(listed), func(i int) error {
		err := s.ReadRecord(ctx, listed[i].Key, &records[i])
		if IsLost(err) {
			losses[i] = err
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var whole []T
	for i, loss := range losses {
		switch {
		case loss == nil:
			whole = append(whole, records[i])
		case IsDamaged(loss) && !layout.IsVolatile(listed[i].Key):
			s.Warn(loss.Error() + "; it is passed over, and can be deleted")
		}
	}
	return whole, nil
}
