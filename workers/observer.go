package workers

import (
	"context"
	"errors"
	"sync/atomic"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/ldfpg/ldfpg/workers/embedded"
)

// Observer is a bare gRPC connection to Temporal, with the keys and settings of an SDK client, for Temporal's web UI.
type Observer struct {
	Conn      *grpc.ClientConn
	Namespace string
	// Cluster is nil for the embedded server.
	Cluster *Cluster
	leave   func() error
}

// Close ends the connection, and hands the embedded server over if this process hosts it.
func (o Observer) Close() error { return o.leave() }

// Observe connects to the cluster that the settings name, or else hosts or joins a home's embedded server. That
// revives no run, since each has a queue of its own. If it should take the server over and cannot, it calls lost.
func Observe(ctx context.Context, s Settings, home string, lost func(error)) (o Observer, err error) {
	// The SDK shows its connection only to interceptors.
	var conn atomic.Pointer[grpc.ClientConn]
	note := grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, in, out any, cc *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
		conn.Store(cc)
		return call(ctx, method, in, out, cc, options...)
	})
	var c client.Client
	if s.Named() {
		if o.Cluster, err = Dial(ctx, s, note); err != nil {
			return o, err
		}
		c, o.Namespace = o.Cluster.Client, o.Cluster.Namespace
		o.leave = func() error { c.Close(); return nil }
	} else {
		connection, err := connect(ctx, home, lost, note)
		if err != nil {
			return o, err
		}
		c, o.Namespace, o.leave = connection.Client, embedded.Namespace, connection.Close
	}
	if _, err := c.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{}); err != nil {
		return o, errors.Join(err, o.Close())
	}
	o.Conn = conn.Load()
	return o, nil
}
