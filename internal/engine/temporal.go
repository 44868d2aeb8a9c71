package engine

import (
	"context"

	"google.golang.org/grpc"
)

// TemporalConn is a bare connection to the server that holds the runs' histories, for Temporal's own web UI.
type TemporalConn struct {
	Conn      *grpc.ClientConn
	Namespace string
	// Leave hands the embedded server over, if this process hosts it.
	Leave func()
}

// ConnectTemporal connects to the team's cluster, or else hosts or joins the embedded server. It calls lost if that
// server can no longer be had.
func (e *Engine) ConnectTemporal(ctx context.Context, lost func(error)) (TemporalConn, error) {
	cluster, leave, err := e.anyCluster(ctx, lost)
	if err != nil {
		return TemporalConn{}, err
	}
	conn, err := cluster.Conn(ctx)
	if err != nil {
		leave()
		return TemporalConn{}, err
	}
	return TemporalConn{Conn: conn, Namespace: cluster.Namespace, Leave: leave}, nil
}
