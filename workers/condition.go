package workers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/workflows"
)

const (
	// overdue is how long work may lie in a queue before that counts as trouble.
	overdue = 5 * time.Second
	// pollLife is how long ago a worker that is still there may have begun its poll, which lasts up to a minute.
	pollLife = 90 * time.Second
)

type description = *workflowservice.DescribeWorkflowExecutionResponse

// Assess returns the state of a run that is recorded as running, and what holds it up if it still is.
func (c *Cluster) Assess(ctx context.Context, run string) (state, trouble string) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	found, err := c.client.DescribeWorkflowExecution(ctx, run, "")
	if isNotFound(err) {
		return records.Interrupted, ""
	}
	if err != nil {
		return records.Running, c.silentError(err).Error()
	}
	switch found.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return records.Running, cmp.Or(reportedTrouble(found), c.missingWorker(ctx, found))
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
		return records.Failed, ""
	}
	return records.Interrupted, ""
}

// reportedTrouble returns what the workflow or a stage has said through Temporal, as it could not use the store.
// A value that is no text was not put there by ldfpg, and is passed over.
func reportedTrouble(found description) string {
	var trouble string
	decoder := converter.GetDefaultDataConverter()
	if memo := found.GetWorkflowExecutionInfo().GetMemo().GetFields()[workflows.TroubleMemo]; memo != nil {
		_ = decoder.FromPayload(memo, &trouble)
	}
	for _, pending := range found.GetPendingActivities() {
		if trouble == "" {
			_ = decoder.FromPayloads(pending.GetHeartbeatDetails(), &trouble)
		}
	}
	return trouble
}

// missingWorker says so if nothing of a run is under way, and something has waited for a worker for a while.
func (c *Cluster) missingWorker(ctx context.Context, found description) string {
	waitingQueue := ""
	for _, pending := range found.GetPendingActivities() {
		if pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			return ""
		}
		if time.Since(pending.GetScheduledTime().AsTime()) > overdue {
			waitingQueue = pending.GetActivityOptions().GetTaskQueue().GetName()
		}
	}
	task := found.GetPendingWorkflowTask()
	taskWaits := task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED
	if taskWaits && time.Since(task.GetScheduledTime().AsTime()) > overdue {
		return "no worker drives the run; start one with 'ldfpg worker'"
	}
	if waitingQueue == "" {
		return ""
	}
	isServed, err := c.IsServed(ctx, waitingQueue)
	if err != nil || isServed {
		return ""
	}
	return UnservedMessage(waitingQueue)
}

// IsServed reports whether a worker has asked for a queue's stages lately. One whose slots are all taken does
// not ask.
func (c *Cluster) IsServed(ctx context.Context, queue string) (bool, error) {
	found, err := c.client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return false, err
	}
	isRecent := func(poller *taskqueue.PollerInfo) bool {
		return time.Since(poller.GetLastAccessTime().AsTime()) < pollLife
	}
	return slices.ContainsFunc(found.GetPollers(), isRecent), nil
}

// UnservedMessage tells people that a stage waits on a queue, and what to do about it.
func UnservedMessage(queue string) string {
	return fmt.Sprintf("No worker is free on the queue %s. If none serves it, start one: ldfpg worker --queue %[1]s",
		queue)
}
