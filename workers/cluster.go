package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workflows"
)

// WorkflowQueue is where a team's workers take turns at driving its runs.
const WorkflowQueue = "ldfpg.runs"

// Settings holds Temporal's usual environment variables, each in place of the process's own if it is not empty.
type Settings map[string]*string

// LookupEnv implements envconfig.EnvLookup.
func (s Settings) LookupEnv(name string) (string, bool) {
	if value := s[name]; value != nil && *value != "" {
		return *value, true
	}
	value := os.Getenv(name)
	return value, value != ""
}

// Environ implements envconfig.EnvLookup.
func (Settings) Environ() []string { return os.Environ() }

// Named reports whether the user named a cluster. A profile of Temporal's own tools counts only if asked for.
func (s Settings) Named() bool {
	_, address := s.LookupEnv("TEMPORAL_ADDRESS")
	return address || s.profile()
}

func (s Settings) profile() bool {
	_, profile := s.LookupEnv("TEMPORAL_PROFILE")
	_, file := s.LookupEnv("TEMPORAL_CONFIG_FILE")
	return profile || file
}

// Cluster is a connection to a team's Temporal.
type Cluster struct {
	Client             client.Client
	Address, Namespace string
	refusals           *refusals
}

// Dial connects to the cluster that the settings name.
func Dial(ctx context.Context, s Settings, more ...grpc.DialOption) (*Cluster, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: s, DisableFile: !s.profile()})
	if err != nil || options.HostPort == "" {
		return nil, step.BadInput("Temporal's settings name no usable cluster (%v); check TEMPORAL_ADDRESS and the TEMPORAL_TLS_* variables", err)
	}
	soon := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.5, Jitter: 0.2, MaxDelay: 2 * time.Second}, MinConnectTimeout: 10 * time.Second}
	options.Logger, options.WorkerHeartbeatInterval = quiet, -1
	refused := &refusals{}
	own := []grpc.DialOption{grpc.WithConnectParams(soon), grpc.WithChainUnaryInterceptor(refused.intercept)}
	options.ConnectionOptions.DialOptions = slices.Concat(options.ConnectionOptions.DialOptions, more, own)
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal answers at %s (%w); check TEMPORAL_ADDRESS, the TEMPORAL_TLS_* variables and TEMPORAL_API_KEY", options.HostPort, err)
	}
	return &Cluster{c, options.HostPort, cmp.Or(options.Namespace, client.DefaultNamespace), refused}, nil
}

// Submit starts a run on the team's workers, unless it is under way.
func (c *Cluster) Submit(ctx context.Context, s *store.Store, run store.Run, p *plan.Plan, silence time.Duration) error {
	if alive, err := c.Alive(ctx, run.ID); alive || err != nil {
		return err
	}
	if err := Record(ctx, s, run, p, func(*plan.Template) bool { return true }); err != nil {
		return err
	}
	_, err := start(ctx, c.Client, run, WorkflowQueue, enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING, workflows.Request{Window: run.Slots, Silence: silence})
	return err
}

// Alive reports whether the cluster is driving a run.
func (c *Cluster) Alive(ctx context.Context, id string) (bool, error) {
	found, err := c.Client.DescribeWorkflowExecution(ctx, id, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return false, nil
	}
	return found.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

// Await returns when a run has ended.
func (c *Cluster) Await(ctx context.Context, id string) error { return await(ctx, c.Client, id) }

// await outlasts a server that is down for a while.
func await(ctx context.Context, c client.Client, id string) error {
	for {
		err := c.GetWorkflow(ctx, id, "").Get(ctx, nil)
		_, ended := errors.AsType[*temporal.WorkflowExecutionError](err)
		_, unknown := errors.AsType[*serviceerror.NotFound](err)
		failure, failed := errors.AsType[*temporal.ApplicationError](err)
		switch {
		case err == nil || ctx.Err() != nil:
			return ctx.Err()
		case ended && (temporal.IsCanceledError(err) || temporal.IsTerminatedError(err)):
			return ErrCancelled
		case failed:
			return errors.New(failure.Message())
		case ended || unknown:
			return fmt.Errorf("the server lost the run (%w); the same command goes on from the store", err)
		}
		time.Sleep(time.Second)
	}
}

// cancelWait is how long Cancel waits. Stages hear of it with their next heartbeat.
const cancelWait = 15 * time.Second

// Cancel asks a run to stop, and waits a little while for that. Its trainings save a checkpoint.
func (c *Cluster) Cancel(ctx context.Context, id string) error {
	if alive, err := c.Alive(ctx, id); !alive {
		return err
	}
	if err := c.Client.CancelWorkflow(ctx, id, ""); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, cancelWait)
	defer cancel()
	_ = await(waiting, c.Client, id) // with no worker there, it stops when one comes
	return nil
}

// Served reports whether a worker has asked for a queue's stages lately. One whose slots are all taken does not ask.
func (c *Cluster) Served(ctx context.Context, queue string) (bool, error) {
	found, err := c.Client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	return slices.ContainsFunc(found.GetPollers(), func(p *taskqueue.PollerInfo) bool {
		return time.Since(p.GetLastAccessTime().AsTime()) < 90*time.Second // a poll lasts up to a minute
	}), err
}
