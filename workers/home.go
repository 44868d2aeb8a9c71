package workers

import (
	"context"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers/embedded"
)

// ServerFolder returns where a home keeps its embedded server.
func ServerFolder(home string) string { return filepath.Join(home, "server") }

func connect(ctx context.Context, home string, lost func(error), more ...grpc.DialOption) (*embedded.Connection, error) {
	return embedded.Connect(ctx, ServerFolder(home), quiet, lost, more...)
}

// CheckEmbedded hosts or joins a home's server, and leaves it again.
func CheckEmbedded(ctx context.Context, home string) error {
	connection, err := connect(ctx, home, func(error) {})
	if err != nil {
		return err
	}
	return connection.Close()
}

func embeddedCluster(connection *embedded.Connection) *Cluster {
	return &Cluster{Client: connection.Client, Address: "the embedded server", Namespace: embedded.Namespace, refusals: &refusals{}}
}

func unwritable(home string, cause error) error {
	return step.BadInput("the home %s cannot be written (%v); make room there, or set LDFPG_HOME to a folder that can", home, cause)
}
