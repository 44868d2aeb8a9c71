package store

import (
	"context"
	"errors"

	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Verify reads an artifact and its final checkpoint from the store itself, past any cache, and
// checks every digest. With forget it drops what is damaged, and only that: a bad checkpoint does
// not cost the artifact.
func (s *Store) Verify(ctx context.Context, address string, forget bool) error {
	fileDamage := s.Artifacts.VerifyFiles(ctx, address)
	if fileDamage != nil && !objects.IsDamaged(fileDamage) {
		return fileDamage
	}
	if fileDamage != nil && forget {
		if err := s.Artifacts.Forget(ctx, address); err != nil {
			return err
		}
	}

	checkpointDamage := s.Checkpoints.VerifyFinal(ctx, address)
	if checkpointDamage != nil && !objects.IsDamaged(checkpointDamage) {
		return checkpointDamage
	}
	if checkpointDamage != nil && forget {
		// All of them go, since an earlier one must not pass for the one that the stage ended with.
		if err := s.Checkpoints.Drop(ctx, address, 0); err != nil {
			return err
		}
	}
	return errors.Join(fileDamage, checkpointDamage)
}
