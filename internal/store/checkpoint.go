package store

import (
	"context"
	"fmt"
	"path"
	"slices"
)

// A checkpoint's name holds its step, so that listings come in order, and its digest, so that it is one
// object that checks itself. A stale attempt can only add older ones, never replace a newer.
const checkpointName = "%012d-%64s.safetensors"

func checkpointFolder(address string) string { return "checkpoints/" + address }

// SaveCheckpoint stores a checkpoint, and keeps the two highest.
func (s *Store) SaveCheckpoint(ctx context.Context, address string, step int, data []byte) error {
	if err := s.write(ctx, checkpointFolder(address)+"/"+fmt.Sprintf(checkpointName, step, Digest(data)), data); err != nil {
		return err
	}
	return s.PruneCheckpoints(ctx, address, 2)
}

// PruneCheckpoints deletes all but the highest few.
func (s *Store) PruneCheckpoints(ctx context.Context, address string, keep int) error {
	objects, err := s.List(ctx, checkpointFolder(address))
	for i := 0; i < len(objects)-keep && err == nil; i++ {
		err = s.Delete(ctx, objects[i].Key)
	}
	return err
}

// LoadCheckpoint returns the highest whole checkpoint and its step, or nil. It deletes damaged ones
// on the way, as they would crowd out the good ones that follow.
func (s *Store) LoadCheckpoint(ctx context.Context, address string) (data []byte, step int, err error) {
	objects, err := s.List(ctx, checkpointFolder(address))
	if err != nil {
		return nil, 0, err
	}
	for _, o := range slices.Backward(objects) {
		var digest string
		if _, err := fmt.Sscanf(path.Base(o.Key), checkpointName, &step, &digest); err != nil {
			continue
		}
		data, err := s.read(ctx, o.Key)
		if err == nil && Digest(data) == digest {
			return data, step, nil
		}
		if err == nil {
			err = s.Delete(ctx, o.Key)
		}
		if unlessMissing(err) != nil {
			return nil, 0, err
		}
	}
	return nil, 0, nil
}
