package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// team is the driver of a run that a team's Temporal and workers compute. No process owns such a run, so it goes
// on when the command that submitted it ends.
type team struct{ *Engine }

func (t team) drive(ctx context.Context, s *submission) error {
	if err := t.detach(ctx, s); err != nil {
		return err
	}
	t.observe.Note(fmt.Sprintf(
		"%s is on the cluster, and carries on without this command; 'ldfpg cancel %[1]s' stops it.", s.run.ID))
	return t.follow(ctx, s)
}

func (t team) detach(ctx context.Context, s *submission) error {
	cluster, err := t.teamCluster(ctx)
	if err != nil {
		return err
	}
	isDriving, err := cluster.IsDriving(ctx, s.run.ID)
	if err != nil || isDriving {
		return err
	}
	if err := t.recorder().recordStart(ctx, s.run, s.plan, everyTemplate); err != nil {
		return err
	}
	return cluster.Start(ctx, s.order(s.run.Slots))
}

func (t team) assess(ctx context.Context, recorded records.Run) Run {
	run := Run{Run: recorded}
	cluster, err := t.teamCluster(ctx)
	if err != nil {
		t.warnOnce(err.Error())
		run.Trouble = "its cluster does not answer; check Temporal, the network and the keys"
		return run
	}
	if cluster == nil {
		run.IsUnasked = true
		return run
	}
	state, trouble := cluster.Assess(ctx, run.ID)
	// Another address may be another name for the same cluster. If that one does not know the run, nothing follows.
	if cluster.Address == run.Cluster || state == records.Running {
		run.State = state
		run.Trouble = trouble
	}
	return run
}

func (t team) stop(ctx context.Context, run Run) error {
	cluster, err := t.teamCluster(ctx)
	if err != nil {
		// assess has told the cause.
		return fmt.Errorf("%s was not cancelled, since its cluster does not answer", run.ID)
	}
	if cluster == nil {
		return needsCluster(run.Run)
	}
	return cluster.Cancel(ctx, run.ID)
}

// unserved names no queue about which the cluster cannot be asked.
func (t team) unserved(ctx context.Context, status schedule.Status) []string {
	cluster, _ := t.teamCluster(ctx) // assess has told of a cluster that does not answer
	if cluster == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return slices.DeleteFunc(status.WaitingQueues(), func(queue string) bool {
		isServed, err := cluster.IsServed(ctx, queue)
		return isServed || err != nil
	})
}
