package workers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

const (
	// checkInterval is how often a process makes sure of what its work depends on.
	checkInterval = 2 * time.Second
	// answerTimeout is how long Temporal may take to answer such a check.
	answerTimeout = 5 * time.Second
	// refusalLife is longer than the SDK's longest pause between two polls that fail.
	refusalLife = 20 * time.Second
)

// refusal is Temporal's answer to a worker that it does not let poll. The SDK only tries again, without a word.
type refusal struct {
	cause error
	at    time.Time
}

type refusals struct{ last atomic.Pointer[refusal] }

func (r *refusals) intercept(ctx context.Context, method string, in, out any, conn *grpc.ClientConn,
	call grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	err := call(ctx, method, in, out, conn, options...)
	refusing := []codes.Code{codes.PermissionDenied, codes.Unauthenticated, codes.NotFound, codes.FailedPrecondition}
	if err != nil && strings.Contains(method, "/Poll") && slices.Contains(refusing, serviceerror.ToStatus(err).Code()) {
		r.last.Store(&refusal{err, time.Now()})
	}
	return err
}

// Check says why a worker cannot get stages from the cluster, if it cannot. It asks about the namespace, since
// an API key gives no access to the server's own health.
func (c *Cluster) Check(ctx context.Context) error {
	if last := c.refusals.last.Load(); last != nil && time.Since(last.at) < refusalLife {
		return fmt.Errorf("%s refuses this worker (%w); check TEMPORAL_NAMESPACE, and that its keys are valid and may poll",
			c.Address, last.cause)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := c.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	if err != nil {
		return c.silent(err)
	}
	return nil
}

func (c *Cluster) silent(cause error) error {
	return fmt.Errorf("no answer from %s (%w); check Temporal, the network and the keys. "+
		"Stages under way go on, and the others wait", c.Address, cause)
}

// monitor runs a check until ctx ends. It tells of a fault that is there twice in a row, and with nil of its end.
func monitor(ctx context.Context, check func(context.Context) error, tell func(fault error)) {
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
		err := check(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			failures++
			if failures == 2 {
				tell(err)
			}
		default:
			if failures >= 2 {
				tell(nil)
			}
			failures = 0
		}
	}
}
