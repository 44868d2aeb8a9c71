package activities

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// resumption is what an attempt knows of the checkpoint that it went on from.
type resumption struct {
	// used says that the step has loaded or saved a checkpoint.
	used atomic.Bool
	// earlierWork is the nanoseconds of work behind that checkpoint.
	earlierWork atomic.Int64
	// lender is the address of the stage whose checkpoint it was, until this stage has saved one of its own.
	lender atomic.Pointer[string]
	// anew says that the checkpoints of this training cannot be gone on from.
	anew bool
}

func (a *attempt) worked() time.Duration {
	return time.Since(a.start) + time.Duration(a.earlierWork.Load())
}

// wholeAddress returns the address of the whole training, which is the stage's own unless it is an early look.
func (a *attempt) wholeAddress() string {
	if a.stage.Whole == nil {
		return a.place.Address
	}
	return store.Address(a.stage.Whole.StoreKey, a.place.Inputs)
}

// LoadCheckpoint takes the stage's own checkpoint, or else that of a shorter look at the same training, or else
// the last one of its init_from. It never takes one from further on, so a look ends the same whatever ran before.
func (a *attempt) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	ctx = store.Enduring(ctx, a) // the step may pass a context of its own
	c, from, err := a.loadOwnTraining(ctx)
	if err != nil {
		return nil, err
	}
	if origin := a.place.Inputs[spec.InitFrom]; c.Data == nil && origin != nil {
		from = origin.Address
		if c, err = a.loadOrigin(ctx, origin); err != nil {
			return nil, err
		}
	}
	if c.Data == nil {
		return nil, nil
	}
	a.used.Store(true)
	if from != a.place.Address {
		a.lender.Store(&from)
	}
	a.emit(Event{Kind: Resumed, Done: float64(c.Step)})
	return c.Data, nil
}

func (a *attempt) loadOwnTraining(ctx context.Context) (c store.Checkpoint, from string, err error) {
	if a.anew {
		return c, "", nil
	}
	load := func(address string) {
		from = address
		c, err = a.Store.LoadCheckpoint(ctx, address)
		a.earlierWork.Store(int64(c.Worked))
		if c.Damaged > 0 && c.Data == nil {
			a.warn(fmt.Sprintf("all %d of its checkpoints are damaged, so that work is done again; check the store's disk", c.Damaged))
		} else if c.Damaged > 0 {
			a.warn("its last checkpoint is damaged, so it goes on from the one before; check the store's disk")
		}
	}
	load(a.place.Address)
	if err != nil || c.Data != nil {
		return c, from, err
	}
	looks, err := a.Store.LooksBefore(ctx, a.wholeAddress(), a.Share())
	for i := 0; i < len(looks) && err == nil && c.Data == nil; i++ {
		load(looks[i].Address)
	}
	return c, from, err
}

func (a *attempt) loadOrigin(ctx context.Context, origin *store.Manifest) (store.Checkpoint, error) {
	c, err := a.Store.FinalCheckpoint(ctx, origin.Address)
	if errors.Is(err, store.ErrDamaged) || err == nil && c.Data == nil {
		return c, step.BadInput("its init_from has no whole checkpoint in %s; copy that artifact again from a store that has one, "+
			"or remove init_from to train from the start", a.Store.Location)
	}
	return c, err
}

func (a *attempt) SaveCheckpoint(ctx context.Context, step int, data []byte) error {
	c := store.Checkpoint{Step: step, Worked: a.worked(), Data: data}
	if err := a.Store.SaveCheckpoint(store.Enduring(ctx, a), a.place.Address, c); err != nil {
		return err
	}
	a.used.Store(true)
	a.lender.Store(nil)
	a.clearSuspect()
	return nil
}

// ownLastCheckpoint copies a borrowed checkpoint to which the step added nothing, for what goes on from this stage.
func (a *attempt) ownLastCheckpoint(ctx context.Context) error {
	lender := a.lender.Load()
	if lender == nil {
		return nil
	}
	c, err := a.Store.LoadCheckpoint(ctx, *lender)
	if err != nil || c.Data == nil {
		return err
	}
	return a.SaveCheckpoint(ctx, c.Step, c.Data)
}

func (a *attempt) startAnew(ctx context.Context) error {
	a.anew = true
	a.earlierWork.Store(0)
	a.lender.Store(nil)
	return a.Store.DropCheckpoints(ctx, a.place.Address, 0)
}

// Keep stores for the whole training, since each look goes on from the one before.
func (a *attempt) Keep(ctx context.Context, number int, data []byte) error {
	return a.Store.Keep(store.Enduring(ctx, a), a.wholeAddress(), number, data)
}

func (a *attempt) Recall(ctx context.Context, number int) ([]byte, error) {
	return a.Store.Recall(store.Enduring(ctx, a), a.wholeAddress(), number)
}
