package engine

import (
	"context"
	"fmt"
	"os"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/workers"
)

// CheckStore finds out whether the store allows all that a run does, and says so.
func CheckStore(ctx context.Context, config Config) (finding string, err error) {
	e, err := Open(config)
	if err != nil {
		return "", err
	}
	if err := e.store.Probe(ctx); err != nil {
		return "", err
	}
	return e.store.Location + " can be written, read, listed and cleared, and honours conditional writes", nil
}

// CheckServer finds out whether Temporal answers, and says so. It needs no store.
func CheckServer(ctx context.Context, config Config) (finding string, err error) {
	if config.NamesCluster() {
		return checkCluster(ctx, config.Temporal)
	}
	home, err := findHome(config.Home)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(home), 0o777); err != nil {
		return "", home.unwritable(err)
	}
	server, err := workers.JoinEmbedded(ctx, home.server(), func(error) {})
	if err != nil {
		return "", err
	}
	server.Close()
	return "the embedded server starts in " + home.server(), nil
}

func checkCluster(ctx context.Context, settings workers.Settings) (finding string, err error) {
	cluster, err := workers.Dial(ctx, settings)
	if err != nil {
		return "", err
	}
	defer cluster.Close()
	finding = "Temporal answers at " + cluster.Address
	for _, queue := range []string{plan.CPUQueue, plan.GPUQueue} {
		isServed, err := cluster.IsServed(ctx, queue)
		if err != nil {
			return "", fmt.Errorf("%w; check TEMPORAL_NAMESPACE, and that the keys give access to it", err)
		}
		if !isServed {
			finding += fmt.Sprintf("; no worker is free on %s (ldfpg worker --queue %[1]s)", queue)
		}
	}
	return finding, nil
}
