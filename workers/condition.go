package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/workflows"
)

// Condition is how a run really stands, which its record alone cannot tell.
type Condition struct {
	State string
	// Trouble is what holds a running run up, with its remedy.
	Trouble string
	// Unheard says that the process that owns it, on another machine, gives no sign of life.
	Unheard bool
}

// IsDriven reports whether a process or a cluster is at work on the run, as far as can be told.
func (c Condition) IsDriven() bool { return c.State == store.Running && !c.Unheard }

// overdue is how long work may lie in a queue before that counts as trouble.
const overdue = 5 * time.Second

// Assess returns a run's condition. One that is recorded as running is interrupted if its owner, or the
// cluster, is known to have lost it. The cluster may be nil.
func Assess(ctx context.Context, s *store.Store, run store.Run, cluster *Cluster) Condition {
	c := Condition{State: run.State}
	switch {
	case run.State != store.Running:
	case run.Cluster == "":
		c = Local{run}.assess(ctx, s)
	case cluster != nil && cluster.Address == run.Cluster:
		c = cluster.assess(ctx, run.ID)
	case cluster != nil: // it may be another cluster, or the same under another name
		if found := cluster.assess(ctx, run.ID); found.State == store.Running {
			c = found
		}
	}
	if c.State == store.Running && c.Trouble == "" {
		c.Trouble = handedBack(ctx, s, run.ID)
	}
	return c
}

// handedBack returns why a worker could not compute a stage, unless other stages are under way.
func handedBack(ctx context.Context, s *store.Store, run string) (trouble string) {
	all, _ := s.Progress(ctx, run) // whoever asks has just read the store, and will meet its faults again
	for _, p := range all {
		if p.Trouble == "" {
			return ""
		}
		trouble = p.Name + ": " + p.Trouble
	}
	return trouble
}

func (l Local) assess(ctx context.Context, s *store.Store) Condition {
	alive, known := l.Alive()
	if known && !alive {
		return Condition{State: store.Interrupted}
	}
	if known {
		trouble, _ := os.ReadFile(l.Path(troubleSuffix)) // there is none while all is well
		return Condition{State: store.Running, Trouble: string(trouble)}
	}
	last := s.LastPulse(ctx, l.ID)
	if last.IsZero() || time.Since(last) < store.StaleAfter {
		return Condition{State: store.Running}
	}
	return Condition{State: store.Running, Unheard: true, Trouble: fmt.Sprintf(
		"no sign of life from %s since %s; if that process has ended, resume or cancel the run",
		l.Machine, last.Local().Format(time.DateTime))}
}

func (c *Cluster) assess(ctx context.Context, id string) Condition {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	found, err := c.Client.DescribeWorkflowExecution(ctx, id, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return Condition{State: store.Interrupted}
	}
	if err != nil {
		return Condition{State: store.Running, Trouble: c.silent(err).Error()}
	}
	switch found.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return Condition{State: store.Running, Trouble: cmp.Or(reportedTrouble(found), c.missingWorker(ctx, found))}
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
		return Condition{State: store.Failed}
	}
	return Condition{State: store.Interrupted}
}

// reportedTrouble returns what the workflow or a stage has said through Temporal, as it could not use the store.
func reportedTrouble(found *workflowservice.DescribeWorkflowExecutionResponse) (trouble string) {
	decoder := converter.GetDefaultDataConverter()
	if memo := found.GetWorkflowExecutionInfo().GetMemo().GetFields()[workflows.TroubleMemo]; memo != nil {
		_ = decoder.FromPayload(memo, &trouble) // anything but text is no trouble of ours
	}
	for _, pending := range found.GetPendingActivities() {
		if trouble == "" {
			_ = decoder.FromPayloads(pending.GetHeartbeatDetails(), &trouble)
		}
	}
	return trouble
}

// missingWorker says so if nothing of a run is under way, and something has waited for a worker for a while.
func (c *Cluster) missingWorker(ctx context.Context, found *workflowservice.DescribeWorkflowExecutionResponse) string {
	waiting := ""
	for _, pending := range found.GetPendingActivities() {
		if pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			return ""
		}
		if time.Since(pending.GetScheduledTime().AsTime()) > overdue {
			waiting = pending.GetActivityOptions().GetTaskQueue().GetName()
		}
	}
	task := found.GetPendingWorkflowTask()
	if task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED && time.Since(task.GetScheduledTime().AsTime()) > overdue {
		return "no worker drives the run; start one with 'ldfpg worker'"
	}
	if waiting == "" {
		return ""
	}
	if served, err := c.Served(ctx, waiting); served || err != nil {
		return ""
	}
	return Unserved(waiting)
}

// Unserved says that a stage waits on a queue.
func Unserved(queue string) string {
	return fmt.Sprintf("No worker is free on the queue %s. If none serves it, start one: ldfpg worker --queue %[1]s", queue)
}
