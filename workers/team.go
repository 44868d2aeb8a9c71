package workers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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
func (t *Team) Serve(stopped context.Context, cluster *Cluster) (err error) {
	ctx, abort := context.WithCancelCause(stopped)
	defer abort(nil)
	if cluster == nil {
		connection, err := connect(ctx, t.Home, abort)
		if err != nil {
			return err
		}
		defer connection.Close()
		cluster = embeddedCluster(connection)
	}
	release, err := t.claimWorkFolder()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	watch := newWatch(t.Log, t.Slots)
	t.Observe, t.Quit = watch.observe, abort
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
	listening, closeEndpoints, err := t.listen(ctx, cluster, watch.registry)
	if err != nil {
		return err
	}
	defer closeEndpoints()
	t.Log.Info("worker ready", "temporal", cluster.Address, "store", t.Store.Location, "queues", t.Queues,
		"slots", t.Slots, "device", t.Device, "allow_exec", t.AllowCommands, "listen", listening)
	monitor(ctx, cluster.Check, func(fault error) {
		if fault == nil {
			t.Log.Info("worker is in contact again")
		} else {
			t.Log.Error("worker has lost contact", "cause", fault.Error())
		}
	})
	t.Log.Info("worker stopping")
	if stopped.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

var workFolder = regexp.MustCompile(`^work-[A-Z2-7]{26}$`)

// claimWorkFolder makes a folder for working files, and deletes those of workers that were killed.
func (t *Team) claimWorkFolder() (release func() error, err error) {
	all := filepath.Join(t.Home, "workers")
	if err := os.MkdirAll(all, 0o700); err != nil {
		return nil, unwritable(t.Home, err)
	}
	guard := flock.New(all, flock.SetFlag(os.O_RDONLY))
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	defer guard.Close()
	others, err := os.ReadDir(all)
	for _, other := range others {
		if !other.IsDir() || !workFolder.MatchString(other.Name()) {
			continue // the home may be a folder in which the user has "workers" of their own
		}
		lock := flock.New(filepath.Join(all, other.Name()), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			err = errors.Join(err, activities.RemoveTree(lock.Path()), lock.Close())
		}
	}
	if err == nil {
		t.Work = filepath.Join(all, "work-"+rand.Text())
		err = os.Mkdir(t.Work, 0o700)
	}
	if err != nil {
		return nil, err
	}
	own := flock.New(t.Work, flock.SetFlag(os.O_RDONLY))
	return func() error { return errors.Join(activities.RemoveTree(t.Work), own.Close()) }, own.Lock()
}

// listen serves /healthz, which says only that the worker has not given up, so that an outage elsewhere restarts
// no worker; /readyz, which also asks Temporal; and /metrics.
func (t *Team) listen(working context.Context, cluster *Cluster, registry *prometheus.Registry) (address string, stop func(), err error) {
	if t.Listen == "" {
		return "", func() {}, nil
	}
	listener, err := net.Listen("tcp", t.Listen)
	if err != nil {
		return "", nil, step.BadInput("--listen: %w; choose another address", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, context.Cause(working)) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		answer(w, cmp.Or(context.Cause(working), cluster.Check(r.Context())))
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it always ends in an error
	return listener.Addr().String(), func() {
		server.Close()
		serving.Wait()
	}, nil
}

func answer(w http.ResponseWriter, fault error) {
	if fault != nil {
		http.Error(w, fault.Error(), http.StatusServiceUnavailable)
	}
}
