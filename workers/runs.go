package workers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/workflows"
)

// WorkflowQueue is where a team's workers take turns at driving its runs.
const WorkflowQueue = "ldfpg.runs"

// ErrCancelled is what a run ends with when another command cancels it.
var ErrCancelled = errors.New("the run was cancelled")

// Order is a run that is to be driven.
type Order struct {
	Submission plan.Submission
	// Window is the most stages under way at once.
	Window int
	// Silence is how long a worker may go unheard before its stage goes to another.
	Silence time.Duration
}

func (o Order) request() workflows.Request {
	return workflows.Request{
		Epoch:   activities.Epoch{Submission: o.Submission},
		Window:  min(o.Window, workflows.MaxWindow),
		Silence: o.Silence,
	}
}

// Start hands a run to the team's workers. If they are driving it already, nothing changes.
func (c *Cluster) Start(ctx context.Context, order Order) error {
	options := client.StartWorkflowOptions{
		ID:                       order.Submission.Run,
		TaskQueue:                WorkflowQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	_, err := c.client.ExecuteWorkflow(ctx, options, workflows.RunName, order.request())
	return err
}

// DriveAlone takes a run to its end on a queue and a worker of its own, so that it never meets another run's store,
// credentials or plugins. When ctx ends, trainings save a checkpoint, and it returns the context's cause.
//
// It ends any earlier workflow of the run. The caller must know that no other process is driving that one.
func (c *Cluster) DriveAlone(ctx context.Context, order Order, config activities.Config) error {
	queue := "local-" + rand.Text()
	stop, err := c.serve(ctx, config, queues{stages: []string{queue}, workflows: queue})
	if err != nil {
		return err
	}
	defer stop()

	id := order.Submission.Run
	options := client.StartWorkflowOptions{
		ID:                       id,
		TaskQueue:                queue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}
	request := order.request()
	request.OwnQueue = queue
	_, err = c.client.ExecuteWorkflow(ctx, options, workflows.RunName, request)
	if err == nil {
		err = c.Await(ctx, id)
	}
	if ctx.Err() == nil {
		return err
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = c.client.TerminateWorkflow(parting, id, "", "interrupted") // if this fails, the run's next start does it
	return context.Cause(ctx)
}

// IsDriving reports whether a run's workflow is under way.
func (c *Cluster) IsDriving(ctx context.Context, run string) (bool, error) {
	found, err := c.client.DescribeWorkflowExecution(ctx, run, "")
	if isNotFound(err) {
		return false, nil
	}
	return found.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// Await returns when a run's workflow has ended. It outlasts a server that is down for a while.
func (c *Cluster) Await(ctx context.Context, run string) error {
	ask := func() (struct{}, error) {
		return struct{}{}, explainEnd(c.client.GetWorkflow(ctx, run, "").Get(ctx, nil))
	}
	pauses := backoff.WithBackOff(backoff.NewConstantBackOff(time.Second))
	_, err := backoff.Retry(ctx, ask, pauses, backoff.WithMaxElapsedTime(0))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// explainEnd marks the errors that say how a workflow ended as permanent. Any other is a fault on the way there.
func explainEnd(err error) error {
	_, hasEnded := errors.AsType[*temporal.WorkflowExecutionError](err)
	wasStopped := temporal.IsCanceledError(err) || temporal.IsTerminatedError(err)
	failure, hasFailed := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case hasEnded && wasStopped:
		return backoff.Permanent(ErrCancelled)
	case hasFailed:
		return backoff.Permanent(errors.New(failure.Message()))
	case hasEnded || isNotFound(err):
		lost := fmt.Errorf("the server lost the run (%w); the same command goes on from the store", err)
		return backoff.Permanent(lost)
	}
	return err
}

// cancelWait is how long Cancel waits. Stages hear of it with their next heartbeat.
const cancelWait = 15 * time.Second

// Cancel asks a run to stop, and waits a little while for that. Its trainings save a checkpoint.
func (c *Cluster) Cancel(ctx context.Context, run string) error {
	isDriving, err := c.IsDriving(ctx, run)
	if !isDriving {
		return err
	}
	if err := c.client.CancelWorkflow(ctx, run, ""); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, cancelWait)
	defer cancel()
	_ = c.Await(waiting, run) // with no worker there, the run stops when one comes
	return nil
}
