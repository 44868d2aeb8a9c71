package workers

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers/embedded"
)

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// reconnectSoon keeps gRPC's pauses short. By default they grow to two minutes, which a run would lose after
// every long outage.
var reconnectSoon = grpc.ConnectParams{
	Backoff: backoff.Config{
		BaseDelay:  100 * time.Millisecond,
		Multiplier: 1.5,
		Jitter:     0.2,
		MaxDelay:   2 * time.Second,
	},
	MinConnectTimeout: 10 * time.Second,
}

// Cluster is a connection to Temporal: a team's, or the embedded server.
type Cluster struct {
	Address, Namespace string

	client      client.Client
	disconnect  func()
	conn        atomic.Pointer[grpc.ClientConn]
	lastRefusal atomic.Pointer[refusal]
}

// Dial connects to the team's cluster that the settings name.
func Dial(ctx context.Context, settings Settings) (*Cluster, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{
		EnvLookup:   settings,
		DisableFile: !settings.nameProfile(),
	})
	if err != nil || options.HostPort == "" {
		return nil, step.BadInput("Temporal's settings name no usable cluster (%v); "+
			"check TEMPORAL_ADDRESS and the TEMPORAL_TLS_* variables", err)
	}
	c := &Cluster{Address: options.HostPort, Namespace: cmp.Or(options.Namespace, client.DefaultNamespace)}
	options.Logger = quiet
	options.WorkerHeartbeatInterval = -1
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions,
		grpc.WithConnectParams(reconnectSoon),
		grpc.WithChainUnaryInterceptor(c.noteConn, c.noteRefusal),
	)
	c.client, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal answers at %s (%w); "+
			"check TEMPORAL_ADDRESS, the TEMPORAL_TLS_* variables and TEMPORAL_API_KEY", c.Address, err)
	}
	c.disconnect = c.client.Close
	return c, nil
}

// JoinEmbedded hosts or joins the embedded server of a folder. That revives no run, since each has a queue of its
// own. It calls lost if this process should take the server over and cannot, or if the server fails for good.
func JoinEmbedded(ctx context.Context, dir string, lost func(error)) (*Cluster, error) {
	c := &Cluster{Address: "the embedded server", Namespace: embedded.Namespace}
	connection, err := embedded.Connect(ctx, dir, quiet, lost, grpc.WithChainUnaryInterceptor(c.noteConn))
	if err != nil {
		return nil, err
	}
	c.client = connection.Client
	c.disconnect = connection.Close
	return c, nil
}

// Close ends the connection, and hands the embedded server over if this process hosts it.
func (c *Cluster) Close() { c.disconnect() }

// Conn returns the bare gRPC connection, with the client's keys and settings, for Temporal's web UI.
func (c *Cluster) Conn(ctx context.Context) (*grpc.ClientConn, error) {
	// The SDK shows its connection only to interceptors, so a call has to be made first.
	if _, err := c.client.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{}); err != nil {
		return nil, err
	}
	return c.conn.Load(), nil
}

// noteConn is a grpc.UnaryClientInterceptor.
func (c *Cluster) noteConn(
	ctx context.Context, method string, in, out any, conn *grpc.ClientConn, call grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	c.conn.Store(conn)
	return call(ctx, method, in, out, conn, options...)
}
