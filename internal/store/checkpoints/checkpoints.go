// Package checkpoints keeps the saved states of stages, from which they go on after a break.
package checkpoints

import (
	"context"
	"fmt"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Checkpoint is the saved state of a stage.
type Checkpoint struct {
	// Update is the training step that the stage had reached.
	Update int
	// Worked is the time that it took to get this far, over all attempts.
	Worked time.Duration
	Data   []byte
	// Damaged counts the later checkpoints that a load had to pass over.
	Damaged int
}

// Store has the checkpoints of a store. Each stage's are at its address.
type Store struct{ objects *objects.Store }

// New returns the checkpoints among a store's objects.
func New(all *objects.Store) *Store { return &Store{all} }

func folderOf(address string) string { return layout.Checkpoints + "/" + address }

func (s *Store) ofStage(address string) series {
	return series{objects: s.objects, folder: folderOf(address)}
}

func (s *Store) ofKept(address string, number int) series {
	return series{objects: s.objects, folder: fmt.Sprintf("%s/%s/%d", layout.Kept, address, number)}
}

// Save stores a checkpoint, and keeps the two highest.
func (s *Store) Save(ctx context.Context, address string, checkpoint Checkpoint) error {
	return s.ofStage(address).save(ctx, checkpoint)
}

// Load returns the highest whole checkpoint. Its Data is nil if there is none.
func (s *Store) Load(ctx context.Context, address string) (Checkpoint, error) {
	return s.ofStage(address).load(ctx)
}

// Final returns the checkpoint that a finished stage ended with. Its Data is nil if there is none.
// If it is damaged, an earlier one never stands in for it.
func (s *Store) Final(ctx context.Context, address string) (Checkpoint, error) {
	stage := s.ofStage(address)
	highest, found, err := stage.highest(ctx)
	if err != nil || !found {
		return Checkpoint{}, err
	}
	return stage.read(ctx, highest)
}

// VerifyFinal checks the checkpoint that Final would return against its digest.
func (s *Store) VerifyFinal(ctx context.Context, address string) error {
	highest, found, err := s.ofStage(address).highest(ctx)
	if err != nil || !found {
		return err
	}
	return s.objects.Verify(ctx, highest.key, highest.digest)
}

// HighestUpdate returns the training step of a stage's highest checkpoint, or 0.
func (s *Store) HighestUpdate(ctx context.Context, address string) (int, error) {
	highest, found, err := s.ofStage(address).highest(ctx)
	if err != nil || !found {
		return 0, err
	}
	return highest.update, nil
}

// Drop deletes a stage's checkpoints but the highest few.
func (s *Store) Drop(ctx context.Context, address string, keep int) error {
	return s.ofStage(address).prune(ctx, keep)
}

// Keep stores data beside a stage's checkpoints. It lasts as long as they do.
func (s *Store) Keep(ctx context.Context, address string, number int, data []byte) error {
	return s.ofKept(address, number).save(ctx, Checkpoint{Data: data})
}

// Recall returns what Keep stored, or nil.
func (s *Store) Recall(ctx context.Context, address string, number int) ([]byte, error) {
	kept, err := s.ofKept(address, number).load(ctx)
	return kept.Data, err
}
