package stage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/step"
)

// claimPatience is how long a worker waits for the store before it has begun a stage. A worker that alone is
// cut off from the store must not sit on stages that others could compute.
const claimPatience = 2 * time.Minute

// claim takes a slot and the stage's lease, and computes the stage if it is still missing by then. It waits for
// neither, so that no slot stands idle.
func (a *attempt) claim(ctx context.Context) error {
	// A worker that is stopping may be handed the retry of the stage that it has just stopped.
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := a.slot.take(); err != nil {
		return err
	}
	defer a.slot.leave()

	preparing, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	lease, err := a.prepare(preparing)
	if err != nil && preparing.Err() != nil {
		return withKind(HandedBack, errors.New(a.stalls.lastCause()))
	}
	if err != nil || lease == nil {
		return err
	}
	defer a.release(ctx, lease)
	return a.underLease(ctx, lease)
}

// prepare finds the stage and takes its lease. It returns no lease for a stage that the store has.
func (a *attempt) prepare(ctx context.Context) (*leases.Lease, error) {
	p, err := a.worker.plans.Load(ctx, a.ticket.Plan)
	if err != nil {
		return nil, err
	}
	a.stage = p.Graph().Stage(a.ticket.Position)
	isStored, err := a.locate(ctx)
	if err != nil || isStored {
		return nil, err
	}
	if err := a.admit(); err != nil {
		return nil, err
	}
	return a.acquire(ctx)
}

// locate finds the stage's place in the store, and reports whether its artifact is there.
func (a *attempt) locate(ctx context.Context) (isStored bool, err error) {
	a.place, err = a.locator.Locate(ctx, a.stage)
	switch {
	case err != nil:
		return false, err
	case a.place.Artifact != nil:
		return true, nil
	case a.stage.Pinned != "":
		return false, step.BadInput("the artifact %.12s is gone or damaged; compute or copy it again", a.stage.Pinned)
	case a.place.Address == "":
		return false, errInputGone
	}
	return false, nil
}

// admit refuses a stage that this worker cannot compute. A team may have another worker that can.
func (a *attempt) admit() error {
	a.step = a.worker.Steps[a.stage.Step]
	obstacle := a.obstacle()
	if obstacle == nil {
		return nil
	}
	if a.worker.OwnsRun() {
		return step.Permanent(obstacle)
	}
	return withKind(HandedBack, obstacle)
}

func (a *attempt) obstacle() error {
	machine := a.worker.machine
	switch {
	case a.step == nil || a.step.Version != a.stage.Version:
		return fmt.Errorf("the worker on %s does not have version %d of the step %s; start a worker that has it, "+
			"or cancel the run and resume it with the workers' build", machine, a.stage.Version, a.stage.Step)
	case a.step.RunsCommands && !a.worker.AllowCommands:
		return fmt.Errorf("the worker on %s does not run commands; start one with --allow-exec", machine)
	case a.stage.Queue == plan.GPUQueue && a.worker.Device == "cpu":
		return fmt.Errorf("the stage asks for a GPU, and the worker on %s has none; "+
			"remove its queue, or run it where there is one", machine)
	}
	return nil
}

// underLease computes the stage, and stops it if another attempt takes the lease.
func (a *attempt) underLease(ctx context.Context, lease *leases.Lease) error {
	// The last holder may have finished the stage just before it left.
	isStored, err := a.locate(ctx)
	if err != nil || isStored {
		return err
	}
	if err := checkDeaths(lease.Holder); err != nil {
		return err
	}
	a.begunAt = time.Now()
	holding, loseLease := context.WithCancelCause(ctx)
	defer loseLease(nil)
	stopRenewing := a.keepRenewing(ctx, lease, loseLease)
	defer stopRenewing()
	stopPublishing := a.keepPublishing(holding)
	defer stopPublishing()

	err = a.compute(holding)
	if err != nil && errors.Is(context.Cause(holding), leases.ErrLeased) {
		return withKind(Busy, leases.ErrLeased)
	}
	return err
}

// release gives the lease back. A worker that has lost its GPU lets it lapse, so that this counts as a death.
func (a *attempt) release(ctx context.Context, lease *leases.Lease) {
	if a.lostDevice.Load() {
		return
	}
	ctx, cancel := bucket.Parting(ctx, partingTime)
	defer cancel()
	lease.Release(ctx)
}
