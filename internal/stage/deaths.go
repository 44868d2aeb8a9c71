package stage

import (
	"context"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/step"
)

// A stage can kill its worker, say by using up the memory. Its lease counts the workers that died with it. A
// death is fruitless if the stage saved no checkpoint since the one before.
const (
	// After so many fruitless deaths a stage is a suspect, and has a worker to itself until its next checkpoint.
	// A stage that only shared its worker with the guilty one is then not blamed.
	suspectDeaths = 3
	// The stage fails after so many fruitless deaths, or so many in all.
	mostFruitlessDeaths = 5
	mostDeaths          = 200
)

// countDeath returns the holder that follows one whose lease has lapsed.
func (a *attempt) countDeath(ctx context.Context, next, last leases.Holder) (leases.Holder, error) {
	wasTeamWorker := last.Lock == ""
	if !wasTeamWorker || last.Leaving {
		return next, nil
	}
	checkpoint, err := a.store.Checkpoints.HighestUpdate(ctx, a.place.Address)
	if err != nil {
		return next, err
	}
	next.Checkpoint = checkpoint
	next.Deaths = last.Deaths + 1
	next.FruitlessDeaths = 1
	if next.Checkpoint == last.Checkpoint {
		next.FruitlessDeaths += last.FruitlessDeaths
	}
	isSuspect := next.FruitlessDeaths >= suspectDeaths && next.FruitlessDeaths < mostFruitlessDeaths
	if isSuspect && !a.slot.takeOthers() {
		err := fmt.Errorf("%d workers died while computing it, so it waits for one with no other stage", next.Deaths)
		return next, withKind(HandedBack, err)
	}
	return next, nil
}

// checkDeaths gives up on a stage that too many workers have died with.
func checkDeaths(holder leases.Holder) error {
	if holder.FruitlessDeaths < mostFruitlessDeaths && holder.Deaths < mostDeaths {
		return nil
	}
	return step.Permanent(fmt.Errorf("its worker died %d times while computing it, so the stage is likely what "+
		"kills it; look in the workers' logs for a crash, and give them more memory or fewer --slots", holder.Deaths))
}
