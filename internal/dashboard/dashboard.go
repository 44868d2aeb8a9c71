// Package dashboard serves read-only pages of what the engine knows of runs and artifacts.
//
// The server renders every page. A script fetches the page again to keep it live, and draws its graphs and plots.
package dashboard

import (
	"context"
	"embed"
	"errors"
	"net"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ldfpg/ldfpg/internal/dashboard/temporalui"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/web"
)

//go:embed static
var static embed.FS

// Options say what the dashboard shows besides its own pages, and to whom.
type Options struct {
	// Token may be empty. Requests must then be addressed to this machine.
	Token string
	// TemporalUI adds Temporal's own web UI.
	TemporalUI bool
	// Ready is called once all is set up, before the first request is answered.
	Ready func() error
}

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, e *engine.Engine, listener net.Listener, options Options) error {
	serving, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	d := newDashboard(serving, e)
	if options.TemporalUI {
		temporal, err := e.ConnectTemporal(serving, giveUp)
		if err != nil {
			return err
		}
		defer temporal.Leave()
		d.temporalPath = temporalui.Path(temporal.Namespace)
		d.temporalUI, err = temporalui.New(temporal.Conn, temporal.Namespace)
		if err != nil {
			return err
		}
	}
	if err := options.Ready(); err != nil {
		return err
	}

	server := &http.Server{Handler: d.routes(options.Token), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(serving, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving) // no one told it to stop, so it lost the embedded server
}

type dashboard struct {
	engine *engine.Engine
	// background outlasts a request, since other requests may wait for what the first began to read.
	background context.Context
	watched    *lru.Cache[string, *recent[*runView]]
	catalogue  *recent[[]engine.Artifact]
	// allRuns is slow to read while a team's cluster does not answer.
	allRuns *recent[[]engine.Run]

	// temporalUI, unless it is nil, serves Temporal's pages under temporalPath, and their assets.
	temporalUI   http.Handler
	temporalPath string
}

const mostWatchedRuns = 8

// newDashboard stops reading the store when ctx ends.
func newDashboard(ctx context.Context, e *engine.Engine) *dashboard {
	watched, _ := lru.New[string, *recent[*runView]](mostWatchedRuns) // only a size below 1 fails
	listArtifacts := func() ([]engine.Artifact, error) { return e.Artifacts(ctx) }
	listRuns := func() ([]engine.Run, error) { return e.Runs(ctx) }
	return &dashboard{
		engine:     e,
		background: ctx,
		watched:    watched,
		catalogue:  &recent[[]engine.Artifact]{load: listArtifacts},
		allRuns:    &recent[[]engine.Run]{load: listRuns},
	}
}

func (d *dashboard) routes(token string) http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /{$}", d.page("runs", d.runs))
	private.Handle("GET /runs/{run}", d.runPage("overview", d.overview))
	private.Handle("GET /runs/{run}/trials", d.runPage("trials", trials))
	private.Handle("GET /runs/{run}/stages", d.runPage("stages", stages))
	private.Handle("GET /runs/{run}/logs", d.runPage("logs", d.logs))
	private.Handle("GET /runs/{run}/results.csv", d.runFile(rankingCSV))
	private.Handle("GET /runs/{run}/sweep.html", d.runFile(d.engine.SweepPage))
	private.Handle("GET /artifacts", d.page("artifacts", d.artifacts))
	private.Handle("GET /artifacts/{artifact}", d.page("artifact", d.artifact))
	private.Handle("GET /artifacts/{artifact}/{file...}", d.handle(d.artifactFile))
	private.HandleFunc("GET "+signInPath, succeed) // the guard has checked the token and set the cookie
	private.Handle("GET /static/", http.FileServerFS(static))
	private.Handle("GET /web/", http.StripPrefix("/web", http.FileServerFS(web.Files)))
	if d.temporalUI != nil {
		private.Handle("/", d.temporalUI)
	}

	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", succeed)
	all.Handle("GET /static/signin.js", http.FileServerFS(static))
	all.Handle("/", guard{token: token, next: http.NewCrossOriginProtection().Handler(private)})
	return all
}

func succeed(http.ResponseWriter, *http.Request) {}
