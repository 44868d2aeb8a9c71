package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/dashboard"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := a.withStore(&cobra.Command{
		Use:     "serve",
		Short:   "Serve a read-only dashboard of the store's runs",
		Long:    "Serve a read-only dashboard of the store's runs. It needs a token: $LDFPG_TOKEN, or a new one that it prints.",
		Example: "  ldfpg serve --listen 127.0.0.1:8080", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *store.Store, _ []string) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return step.BadInput("--listen: %w; choose another address", err)
		}
		token := cmp.Or(os.Getenv("LDFPG_TOKEN"), rand.Text())
		shown := token
		if os.Getenv("LDFPG_TOKEN") != "" {
			shown = "$LDFPG_TOKEN" // logs are read more widely than secrets
		}
		fmt.Fprintf(a.stdout, "http://%s/?token=%s\n", listener.Addr(), shown)
		state := func(ctx context.Context, run store.Run) string { return workers.State(ctx, run, nil) }
		server := &http.Server{Handler: dashboard.New(s, token, state), ReadHeaderTimeout: 10 * time.Second}
		defer context.AfterFunc(ctx, func() { server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	a.addStoreFlags(cmd)
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "`address` to listen on")
	return cmd
}
