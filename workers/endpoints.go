package workers

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ldfpg/ldfpg/step"
)

// endpoints returns a team worker's HTTP interface. working ends when the worker stops or gives up.
//
// /healthz says only that the worker has not given up, so that an outage elsewhere restarts no worker.
// /readyz also asks Temporal.
func (c *Cluster) endpoints(working context.Context, metrics *prometheus.Registry) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, context.Cause(working))
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		fault := context.Cause(working)
		if fault == nil {
			fault = c.Check(r.Context())
		}
		answer(w, fault)
	})
	return mux
}

func answer(w http.ResponseWriter, fault error) {
	if fault != nil {
		http.Error(w, fault.Error(), http.StatusServiceUnavailable)
	}
}

// httpServer serves in the background until it is closed.
type httpServer struct {
	address string
	server  *http.Server
	serving sync.WaitGroup
}

func listen(address string, handler http.Handler) (*httpServer, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, step.BadInput("--listen: %w; choose another address", err)
	}
	s := &httpServer{
		address: listener.Addr().String(),
		server:  &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second},
	}
	s.serving.Go(func() { _ = s.server.Serve(listener) }) // it returns an error even when it is closed
	return s, nil
}

func (s *httpServer) close() {
	s.server.Close()
	s.serving.Wait()
}
