package store

import (
	"bytes"
	"cmp"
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
	// Damaged counts the later checkpoints that a load had to pass over.
	Damaged int
}

// A checkpoint's name holds its step, so that listings come in order, and its digest, so that it is one
// object that checks itself. A stale attempt can only add older ones, never replace a newer.
const checkpointName = "%012d-%d-%64s.safetensors"

// storedCheckpoint is a checkpoint that has not been read.
type storedCheckpoint struct {
	Checkpoint
	key, digest string
}

func checkpointsOf(address string) string { return checkpointFolder + "/" + address }

func keptOf(address string, number int) string {
	return fmt.Sprint(keptFolder, "/", address, "/", number)
}

// listCheckpoints returns the checkpoints in a folder, the highest last.
func (s *Store) listCheckpoints(ctx context.Context, folder string) ([]storedCheckpoint, error) {
	objects, err := s.listOwn(ctx, folder)
	if err != nil {
		return nil, err
	}
	var all []storedCheckpoint
	for _, o := range objects {
		c := storedCheckpoint{key: o.Key}
		var milliseconds int64
		if _, err := fmt.Sscanf(path.Base(o.Key), checkpointName, &c.Step, &milliseconds, &c.digest); err == nil {
			c.Worked = time.Duration(milliseconds) * time.Millisecond
			all = append(all, c)
		}
	}
	return all, nil
}

// SaveCheckpoint stores a checkpoint, and keeps the two highest.
func (s *Store) SaveCheckpoint(ctx context.Context, address string, c Checkpoint) error {
	return s.save(ctx, checkpointsOf(address), c)
}

// LoadCheckpoint returns the highest whole checkpoint. Its Data is nil if there is none.
func (s *Store) LoadCheckpoint(ctx context.Context, address string) (Checkpoint, error) {
	return s.load(ctx, checkpointsOf(address))
}

// FinalCheckpoint returns the checkpoint that a finished stage ended with. An earlier one never stands in for it.
func (s *Store) FinalCheckpoint(ctx context.Context, address string) (Checkpoint, error) {
	all, err := s.listCheckpoints(ctx, checkpointsOf(address))
	if err != nil || len(all) == 0 {
		return Checkpoint{}, err
	}
	return s.readCheckpoint(ctx, all[len(all)-1])
}

// CheckpointStep returns the step of a stage's highest checkpoint, or 0.
func (s *Store) CheckpointStep(ctx context.Context, address string) (int, error) {
	all, err := s.listCheckpoints(ctx, checkpointsOf(address))
	if err != nil || len(all) == 0 {
		return 0, err
	}
	return all[len(all)-1].Step, nil
}

// DropCheckpoints deletes a stage's checkpoints but the highest few.
func (s *Store) DropCheckpoints(ctx context.Context, address string, keep int) error {
	return s.prune(ctx, checkpointsOf(address), keep)
}

// Keep stores data beside a stage's checkpoints. It lasts as long as they do.
func (s *Store) Keep(ctx context.Context, address string, number int, data []byte) error {
	return s.save(ctx, keptOf(address, number), Checkpoint{Data: data})
}

// Recall returns what Keep stored, or nil.
func (s *Store) Recall(ctx context.Context, address string, number int) ([]byte, error) {
	c, err := s.load(ctx, keptOf(address, number))
	return c.Data, err
}

// Look is an early look at a training. It has checkpoints of its own, from which a longer look or the whole can go on.
type Look struct {
	Address string
	Share   float64
}

const lookName = "look-%64s-%g"

// NoteLook records a look among the checkpoints of the whole training.
func (s *Store) NoteLook(ctx context.Context, whole string, l Look) error {
	return s.write(ctx, checkpointsOf(whole)+"/"+fmt.Sprintf(lookName, l.Address, l.Share), nil)
}

// LooksBefore returns the looks at a training that do less than a share of it, the longest first.
func (s *Store) LooksBefore(ctx context.Context, whole string, share float64) ([]Look, error) {
	objects, err := s.listOwn(ctx, checkpointsOf(whole))
	if err != nil {
		return nil, err
	}
	var looks []Look
	for _, o := range objects {
		var l Look
		if _, err := fmt.Sscanf(path.Base(o.Key), lookName, &l.Address, &l.Share); err == nil && l.Share < share {
			looks = append(looks, l)
		}
	}
	slices.SortFunc(looks, func(a, b Look) int { return cmp.Compare(b.Share, a.Share) })
	return looks, nil
}

func (s *Store) save(ctx context.Context, folder string, c Checkpoint) error {
	name := fmt.Sprintf(checkpointName, c.Step, c.Worked.Milliseconds(), Digest(c.Data))
	if err := s.write(ctx, folder+"/"+name, c.Data); err != nil {
		return err
	}
	return s.prune(ctx, folder, 2)
}

func (s *Store) prune(ctx context.Context, folder string, keep int) error {
	all, err := s.listCheckpoints(ctx, folder)
	for i := 0; i < len(all)-keep && err == nil; i++ {
		err = s.Delete(ctx, all[i].key)
	}
	return err
}

func (s *Store) readCheckpoint(ctx context.Context, stored storedCheckpoint) (Checkpoint, error) {
	var data bytes.Buffer
	err := s.download(ctx, stored.key, stored.digest, func() (io.Writer, error) {
		data.Reset()
		return &data, nil
	})
	if err != nil {
		return Checkpoint{}, err
	}
	stored.Data = data.Bytes()
	return stored.Checkpoint, nil
}

// load deletes damaged checkpoints on its way, as they would crowd out the good ones that follow.
func (s *Store) load(ctx context.Context, folder string) (Checkpoint, error) {
	all, err := s.listCheckpoints(ctx, folder)
	if err != nil {
		return Checkpoint{}, err
	}
	for i, stored := range slices.Backward(all) {
		c, err := s.readCheckpoint(ctx, stored)
		if !errors.Is(err, ErrDamaged) {
			c.Damaged = len(all) - 1 - i
			return c, err
		}
		if err := s.Delete(ctx, stored.key); err != nil {
			return Checkpoint{}, err
		}
	}
	return Checkpoint{Damaged: len(all)}, nil
}
