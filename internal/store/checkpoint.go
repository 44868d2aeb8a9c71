package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"
)

// Checkpoint is the saved state of an unfinished stage.
type Checkpoint struct {
	Step   int
	Worked time.Duration // to get this far, over all attempts
	Data   []byte
}

// A checkpoint's name holds its step, so that listings come in order, and its digest, so that it is one
// object that checks itself. A stale attempt can only add older ones, never replace a newer.
const checkpointName = "%012d-%d-%64s.safetensors"

func parseCheckpoint(key string) (c Checkpoint, digest string, ok bool) {
	var milliseconds int64
	_, err := fmt.Sscanf(path.Base(key), checkpointName, &c.Step, &milliseconds, &digest)
	c.Worked = time.Duration(milliseconds) * time.Millisecond
	return c, digest, err == nil
}

func checkpointFolder(address string) string { return "checkpoints/" + address }
func keptFolder(address string) string       { return "kept/" + address }

// SaveCheckpoint stores a checkpoint, and keeps the two highest.
func (s *Store) SaveCheckpoint(ctx context.Context, address string, c Checkpoint) error {
	return s.save(ctx, checkpointFolder(address), c)
}

// LoadCheckpoint returns the highest whole checkpoint. Its Data is nil if there is none.
func (s *Store) LoadCheckpoint(ctx context.Context, address string) (Checkpoint, error) {
	return s.load(ctx, checkpointFolder(address))
}

// Keep stores data beside a stage's checkpoints, until it is finished.
func (s *Store) Keep(ctx context.Context, address string, number int, data []byte) error {
	return s.save(ctx, fmt.Sprint(keptFolder(address), "/", number), Checkpoint{Data: data})
}

// Recall returns what Keep stored, or nil.
func (s *Store) Recall(ctx context.Context, address string, number int) ([]byte, error) {
	c, err := s.load(ctx, fmt.Sprint(keptFolder(address), "/", number))
	return c.Data, err
}

// Finished deletes all that a stage saved on its way but its last checkpoint.
func (s *Store) Finished(ctx context.Context, address string) error {
	return errors.Join(s.prune(ctx, checkpointFolder(address), 1), s.prune(ctx, keptFolder(address), 0))
}

func (s *Store) save(ctx context.Context, folder string, c Checkpoint) error {
	if err := s.write(ctx, folder+"/"+fmt.Sprintf(checkpointName, c.Step, c.Worked.Milliseconds(), Digest(c.Data)), c.Data); err != nil {
		return err
	}
	return s.prune(ctx, folder, 2)
}

// load deletes damaged checkpoints on its way, as they would crowd out the good ones that follow.
func (s *Store) load(ctx context.Context, folder string) (Checkpoint, error) {
	objects, err := s.List(ctx, folder)
	if err != nil {
		return Checkpoint{}, err
	}
	for _, o := range slices.Backward(objects) {
		c, digest, ok := parseCheckpoint(o.Key)
		if !ok {
			continue
		}
		var data bytes.Buffer
		err := s.download(ctx, o.Key, digest, func() (io.Writer, error) {
			data.Reset()
			return &data, nil
		})
		if err == nil {
			c.Data = data.Bytes()
			return c, nil
		}
		if errors.Is(err, ErrDamaged) {
			err = s.Delete(ctx, o.Key)
		}
		if unlessMissing(err) != nil {
			return Checkpoint{}, err
		}
	}
	return Checkpoint{}, nil
}
