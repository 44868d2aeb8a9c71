package workers

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/step"
)

// Team is a worker that serves anyone's runs.
type Team struct {
	activities.Config
	Home   string
	Queues []string
	// Listen is the address of the health and metrics endpoints. Empty means none.
	Listen string
	Log    *slog.Logger
}

// Serve works until ctx ends. Then its stages save a checkpoint, and go back to their queues.
// Without a cluster it joins the embedded server of its home.
func (t *Team) Serve(ctx context.Context, cluster *Cluster) (err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if cluster == nil {
		connection, err := connect(ctx, t.Home, abort)
		if err != nil {
			return err
		}
		defer connection.Close()
		cluster = &Cluster{Client: connection.Client, Address: "the embedded server"}
	}
	release, err := t.claimWorkFolder()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	watch := newWatch(t.Log, t.Slots)
	t.Observe = watch.observe
	// Whoever serves only a queue of their own takes no part in driving other people's runs.
	workflowQueue := ""
	if slices.Contains(t.Queues, plan.CPUQueue) || slices.Contains(t.Queues, plan.GPUQueue) {
		workflowQueue = WorkflowQueue
	}
	stop, err := serve(ctx, cluster.Client, t.Config, workflowQueue, t.Queues...)
	if err != nil {
		return err
	}
	defer stop()
	listening, closeEndpoints, err := t.listen(cluster.Client, watch.registry)
	if err != nil {
		return err
	}
	defer closeEndpoints()
	t.Log.Info("worker ready", "temporal", cluster.Address, "store", t.Store.Location, "queues", t.Queues,
		"slots", t.Slots, "device", t.Device, "allow_exec", t.AllowCommands, "listen", listening)
	<-ctx.Done()
	t.Log.Info("worker stopping")
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// claimWorkFolder makes a folder for working files, and deletes those of workers that were killed.
func (t *Team) claimWorkFolder() (release func() error, err error) {
	all := filepath.Join(t.Home, "workers")
	if err := os.MkdirAll(all, 0o700); err != nil {
		return nil, unwritable(t.Home)
	}
	guard := flock.New(all, flock.SetFlag(os.O_RDONLY))
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	defer guard.Close()
	others, err := os.ReadDir(all)
	for _, other := range others {
		lock := flock.New(filepath.Join(all, other.Name()), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			err = errors.Join(err, os.RemoveAll(lock.Path()), lock.Close())
		}
	}
	if err == nil {
		t.Work, err = os.MkdirTemp(all, "")
	}
	if err != nil {
		return nil, err
	}
	own := flock.New(t.Work, flock.SetFlag(os.O_RDONLY))
	return func() error { return errors.Join(os.RemoveAll(t.Work), own.Close()) }, own.Lock()
}

// listen serves /healthz, which says only that the process lives, so that an outage elsewhere restarts
// no worker; /readyz, which asks Temporal; and /metrics.
func (t *Team) listen(c client.Client, registry *prometheus.Registry) (address string, stop func(), err error) {
	if t.Listen == "" {
		return "", func() {}, nil
	}
	listener, err := net.Listen("tcp", t.Listen)
	if err != nil {
		return "", nil, step.BadInput("--listen: %w; choose another address", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if _, err := c.CheckHealth(ctx, nil); err != nil {
			http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it always ends in an error
	return listener.Addr().String(), func() {
		server.Close()
		serving.Wait()
	}, nil
}
