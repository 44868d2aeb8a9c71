package workers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

const (
	// answerTimeout is how long Temporal may take to answer a question about itself or a run.
	answerTimeout = 5 * time.Second
	// refusalLife is longer than the SDK's longest pause between two polls that fail.
	refusalLife = 20 * time.Second
)

// refusal is Temporal's answer to a worker that it does not let poll. The SDK only tries again, without a word.
type refusal struct {
	cause error
	at    time.Time
}

var refusingCodes = []codes.Code{
	codes.PermissionDenied, codes.Unauthenticated, codes.NotFound, codes.FailedPrecondition,
}

// noteRefusal is a grpc.UnaryClientInterceptor.
func (c *Cluster) noteRefusal(
	ctx context.Context, method string, in, out any, conn *grpc.ClientConn, call grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	err := call(ctx, method, in, out, conn, options...)
	pollFailed := err != nil && strings.Contains(method, "/Poll")
	if pollFailed && slices.Contains(refusingCodes, serviceerror.ToStatus(err).Code()) {
		c.lastRefusal.Store(&refusal{cause: err, at: time.Now()})
	}
	return err
}

// Check says why a worker cannot get stages from the cluster, if it cannot.
func (c *Cluster) Check(ctx context.Context) error {
	if last := c.lastRefusal.Load(); last != nil && time.Since(last.at) < refusalLife {
		return fmt.Errorf("%s refuses this worker (%w); "+
			"check TEMPORAL_NAMESPACE, and that its keys are valid and may poll", c.Address, last.cause)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// An API key gives no access to the server's own health, so this asks about the namespace.
	request := &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace}
	if _, err := c.client.WorkflowService().DescribeNamespace(ctx, request); err != nil {
		return c.silentError(err)
	}
	return nil
}

func (c *Cluster) silentError(cause error) error {
	return fmt.Errorf("no answer from %s (%w); check Temporal, the network and the keys. "+
		"Stages under way go on, and the others wait", c.Address, cause)
}
