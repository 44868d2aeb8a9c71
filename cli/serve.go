package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/dashboard"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/step"
)

const tokenVariable = "LDFPG_TOKEN"

type serveFlags struct {
	address    string
	temporalUI bool
	noToken    bool
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a read-only dashboard of the store's runs and artifacts",
		Long: "Serve a read-only dashboard: each run's steps, losses, ranking and logs, " +
			"and the artifacts with their lineage.\n" +
			"It needs a token: $" + tokenVariable + ", or a new one that is part of the address that it prints.",
		Example: examples("ldfpg serve", "ldfpg serve --temporal-ui --listen 127.0.0.1:9000"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			return a.serve(ctx, e, f)
		}),
	}
	a.addPlaceFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.address, "listen", "127.0.0.1:8080", "`address` to listen on; port 0 takes a free one")
	flags.BoolVar(&f.temporalUI, "temporal-ui", false,
		"also serve Temporal's web UI, read-only and behind the same token")
	flags.BoolVar(&f.noToken, "no-token", false, "let every user of this machine in; only on loopback")
	return cmd
}

func (a *app) serve(ctx context.Context, e *engine.Engine, f serveFlags) error {
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return step.BadInput("--listen: %w; choose another address, such as 127.0.0.1:0", err)
	}
	defer listener.Close()
	token, link, err := a.admission(f, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return err
	}
	announce := func() error {
		err := a.print(map[string]string{"url": link}, func(out *show.Table) { out.Row(link) })
		a.observe.Note("Open that address in a browser. Ctrl-C stops the dashboard, and no run.")
		return err
	}
	options := dashboard.Options{Token: token, TemporalUI: f.temporalUI, Ready: announce}
	return dashboard.Serve(ctx, e, listener, options)
}

// admission returns the token, if any, and the address to show.
func (a *app) admission(f serveFlags, at *net.TCPAddr) (token, link string, err error) {
	link = fmt.Sprintf("http://%s/", at)
	isLoopback := at.IP.IsLoopback()
	switch {
	case f.noToken && !isLoopback:
		return "", "", step.BadInput(
			"--no-token would open the store to the network; leave it out, or --listen on 127.0.0.1")
	case f.noToken:
		return "", link, nil
	case !isLoopback:
		a.warn("the dashboard speaks plain HTTP, so the network can read its token; " +
			"put TLS in front, or use an SSH tunnel")
	}
	if given := os.Getenv(tokenVariable); given != "" {
		// The link leaves this token out, since logs are read more widely than secrets.
		return given, link + "?token=$" + tokenVariable, nil
	}
	token = rand.Text()
	return token, link + "?token=" + token, nil
}
