package stage

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/step"
)

// resumption is what an attempt knows of the checkpoint that it went on from.
type resumption struct {
	// usesCheckpoints says that the step has loaded or saved one.
	usesCheckpoints atomic.Bool
	// earlierWork is the nanoseconds of work that lie behind the checkpoint.
	earlierWork atomic.Int64
	// lender is the address of the other stage whose checkpoint it was, until this stage has saved one of its own.
	lender atomic.Pointer[string]
	// isAnew says that the step could not go on from this training's checkpoints, and has started again.
	isAnew bool
}

// located is a checkpoint with the address of the stage that saved it. Its Data is nil if there is none.
type located struct {
	checkpoints.Checkpoint
	address string
}

// worked returns the time that the stage has cost, with that of earlier attempts up to their checkpoint.
func (a *attempt) worked() time.Duration {
	return time.Since(a.begunAt) + time.Duration(a.resumption.earlierWork.Load())
}

// wholeAddress returns the address of the whole training, which is the stage's own unless the stage is a look.
func (a *attempt) wholeAddress() string {
	if !a.isLook() {
		return a.place.Address
	}
	return artifacts.Address(a.stage.Whole.StoreKey, a.place.Inputs)
}

// LoadCheckpoint implements step.Host.
//
// It takes the stage's own checkpoint, or else that of a shorter look at the same training, or else the last one
// of its init_from. It never takes one from further on, so a look ends the same whatever ran before it.
func (a *attempt) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	ctx = a.enduring(ctx) // the step may pass a context of its own
	found, err := a.loadFromTraining(ctx)
	if err != nil {
		return nil, err
	}
	a.resumption.earlierWork.Store(int64(found.Worked))
	if found.Data == nil {
		found, err = a.loadFromOrigin(ctx)
		if err != nil {
			return nil, err
		}
	}
	if found.Data == nil {
		return nil, nil
	}
	a.resumption.usesCheckpoints.Store(true)
	if found.address != a.place.Address {
		a.resumption.lender.Store(&found.address)
	}
	a.emit(event.Event{Kind: event.Resumed, Done: float64(found.Update)})
	return found.Data, nil
}

// loadFromTraining returns the stage's own checkpoint, or else that of the longest look before it.
func (a *attempt) loadFromTraining(ctx context.Context) (located, error) {
	if a.resumption.isAnew {
		return located{}, nil
	}
	own, err := a.loadAt(ctx, a.place.Address)
	if err != nil || own.Data != nil {
		return own, err
	}
	looks, err := a.store.Checkpoints.LooksBefore(ctx, a.wholeAddress(), a.Share())
	if err != nil {
		return located{}, err
	}
	for _, look := range looks {
		borrowed, err := a.loadAt(ctx, look.Address)
		if err != nil || borrowed.Data != nil {
			return borrowed, err
		}
	}
	return located{}, nil
}

// loadAt returns the highest whole checkpoint at an address, and warns of any that were damaged.
func (a *attempt) loadAt(ctx context.Context, address string) (located, error) {
	checkpoint, err := a.store.Checkpoints.Load(ctx, address)
	if err != nil {
		return located{}, err
	}
	switch {
	case checkpoint.Damaged == 0:
	case checkpoint.Data == nil:
		a.warn(fmt.Sprintf("all %d of its checkpoints are damaged, so that work is done again; check the store's disk",
			checkpoint.Damaged))
	default:
		a.warn("its last checkpoint is damaged, so it goes on from the one before; check the store's disk")
	}
	return located{Checkpoint: checkpoint, address: address}, nil
}

// loadFromOrigin returns the checkpoint that the stage's init_from ended with, if it has an init_from.
func (a *attempt) loadFromOrigin(ctx context.Context) (located, error) {
	origin := a.place.Inputs[spec.InitFrom]
	if origin == nil {
		return located{}, nil
	}
	checkpoint, err := a.store.Checkpoints.Final(ctx, origin.Address)
	isMissing := err == nil && checkpoint.Data == nil
	if isMissing || errors.Is(err, bucket.ErrDamaged) {
		return located{}, step.BadInput("its init_from has no whole checkpoint in %s; copy that artifact again "+
			"from a store that has one, or remove init_from to train from the start", a.store.Location)
	}
	return located{Checkpoint: checkpoint, address: origin.Address}, err
}

// SaveCheckpoint implements step.Host.
func (a *attempt) SaveCheckpoint(ctx context.Context, update int, data []byte) error {
	checkpoint := checkpoints.Checkpoint{Update: update, Worked: a.worked(), Data: data}
	if err := a.store.Checkpoints.Save(a.enduring(ctx), a.place.Address, checkpoint); err != nil {
		return err
	}
	a.resumption.usesCheckpoints.Store(true)
	a.resumption.lender.Store(nil)
	// A stage that gets on is no longer suspected of killing its workers.
	a.slot.freeOthers()
	return nil
}

// ownLastCheckpoint copies a borrowed checkpoint to which the step added nothing. What goes on from this stage
// then finds it here.
func (a *attempt) ownLastCheckpoint(ctx context.Context) error {
	lender := a.resumption.lender.Load()
	if lender == nil {
		return nil
	}
	borrowed, err := a.store.Checkpoints.Load(ctx, *lender)
	if err != nil || borrowed.Data == nil {
		return err
	}
	return a.SaveCheckpoint(ctx, borrowed.Update, borrowed.Data)
}

func (a *attempt) startAnew(ctx context.Context) error {
	a.resumption.isAnew = true
	a.resumption.earlierWork.Store(0)
	a.resumption.lender.Store(nil)
	return a.store.Checkpoints.Drop(ctx, a.place.Address, 0)
}

// Keep implements step.Host. It stores for the whole training, since each look goes on from the one before.
func (a *attempt) Keep(ctx context.Context, number int, data []byte) error {
	return a.store.Checkpoints.Keep(a.enduring(ctx), a.wholeAddress(), number, data)
}

// Recall implements step.Host.
func (a *attempt) Recall(ctx context.Context, number int) ([]byte, error) {
	return a.store.Checkpoints.Recall(a.enduring(ctx), a.wholeAddress(), number)
}
