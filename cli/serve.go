package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/dashboard"
	"github.com/ldfpg/ldfpg/internal/dashboard/temporalui"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

const tokenVariable = "LDFPG_TOKEN"

type serveOptions struct {
	address             string
	temporalUI, noToken bool
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := a.withStore(&cobra.Command{
		Use:   "serve",
		Short: "Serve a read-only dashboard of the store's runs and artifacts",
		Long: "Serve a read-only dashboard: each run's steps, losses, ranking and logs, and the artifacts with their lineage.\n" +
			"It needs a token: $" + tokenVariable + ", or a new one that is part of the address that it prints.",
		Example: "  ldfpg serve\n  ldfpg serve --temporal-ui --listen 127.0.0.1:9000",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error { return a.serve(ctx, o, s) })
	a.addFlags(cmd)
	cmd.Flags().StringVar(&o.address, "listen", "127.0.0.1:8080", "`address` to listen on; port 0 takes a free one")
	cmd.Flags().BoolVar(&o.temporalUI, "temporal-ui", false, "also serve Temporal's web UI, read-only and behind the same token")
	cmd.Flags().BoolVar(&o.noToken, "no-token", false, "let every user of this machine in; only on loopback")
	return cmd
}

func (a *app) serve(interrupted context.Context, o serveOptions, s *store.Store) error {
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return step.BadInput("--listen: %w; choose another address, such as 127.0.0.1:0", err)
	}
	defer listener.Close()
	token, link, err := a.admission(o, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(interrupted)
	defer abort(nil)
	var cluster *workers.Cluster
	config := dashboard.Config{
		Store: s, Token: token, Remark: note, CurveFile: steps.CurveFile,
		State: func(ctx context.Context, run store.Run) string { return workers.Assess(ctx, s, run, cluster).State },
		Ranking: func(_ context.Context, w io.Writer, run store.Run, p *plan.Plan, results *plan.Results) error {
			return newRunResult(run, p, results, nil).csv(w)
		},
		Report: func(ctx context.Context, w io.Writer, run store.Run, p *plan.Plan, results *plan.Results) error {
			return newRunResult(run, p, results, nil).printHTML(ctx, s, w)
		},
	}
	if o.temporalUI {
		observer, err := workers.Observe(ctx, a.temporal, a.home, abort)
		if err != nil {
			return err
		}
		defer observer.Close()
		cluster, config.TemporalPath = observer.Cluster, temporalui.Path(observer.Namespace)
		if config.Temporal, err = temporalui.New(observer.Conn, observer.Namespace); err != nil {
			return err
		}
	}
	if err := a.print(map[string]string{"url": link}, func(out *table) { out.row(link) }); err != nil {
		return err
	}
	fmt.Fprintln(a.stderr, "Open that address in a browser. Ctrl-C stops the dashboard, and no run.")
	server := &http.Server{Handler: dashboard.New(ctx, config), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if interrupted.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// admission returns the token, if any, and the address to show.
func (a *app) admission(o serveOptions, at *net.TCPAddr) (token, link string, err error) {
	link = fmt.Sprintf("http://%s/", at)
	switch loopback := at.IP.IsLoopback(); {
	case o.noToken && !loopback:
		return "", "", step.BadInput("--no-token would open the store to the network; leave it out, or --listen on 127.0.0.1")
	case o.noToken:
		return "", link, nil
	case !loopback:
		a.warn("the dashboard speaks plain HTTP, so the network can read its token; put TLS in front, or use an SSH tunnel")
	}
	token = cmp.Or(os.Getenv(tokenVariable), rand.Text())
	if os.Getenv(tokenVariable) != "" {
		return token, link + "?token=$" + tokenVariable, nil // logs are read more widely than secrets
	}
	return token, link + "?token=" + token, nil
}
