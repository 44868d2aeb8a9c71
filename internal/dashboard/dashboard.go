// Package dashboard serves read-only pages of a store's runs and artifacts.
//
// The server renders every page. A script fetches the page again to keep it live, and draws its graphs and plots.
package dashboard

import (
	"context"
	"embed"
	"io"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/web"
)

//go:embed static
var static embed.FS

// Config says what the dashboard shows, and to whom.
type Config struct {
	Store *store.Store
	// Token may be empty. Requests must then be addressed to this machine.
	Token string
	// State says whether a run that is recorded as running still is.
	State func(context.Context, store.Run) string
	// Remark says why a trial failed or does not rank.
	Remark func(*plan.Outcome) string
	// Ranking and Report write a sweep's results so far, as CSV and as a page.
	Ranking, Report Export
	// CurveFile is the file of an artifact that holds a training's losses.
	CurveFile string
	// Temporal serves Temporal's web UI under TemporalPath, and its assets, unless it is nil.
	Temporal     http.Handler
	TemporalPath string
}

// Export writes a file about a run.
type Export func(context.Context, io.Writer, store.Run, *plan.Plan, *plan.Results) error

type dashboard struct {
	Config
	// background outlasts a request, since others may wait for what it began to read.
	background context.Context
	watched    *lru.Cache[string, *recent[*runView]]
	catalogue  *recent[[]*store.Manifest]
}

const mostWatchedRuns = 8

// New returns the dashboard. It stops reading the store when ctx ends.
func New(ctx context.Context, c Config) http.Handler {
	d := &dashboard{Config: c, background: ctx}
	d.watched, _ = lru.New[string, *recent[*runView]](mostWatchedRuns) // it fails only on a size below 1
	d.catalogue = &recent[[]*store.Manifest]{load: func() ([]*store.Manifest, error) { return c.Store.Manifests(ctx) }}

	private := http.NewServeMux()
	private.Handle("GET /{$}", d.page("runs", d.runs))
	private.Handle("GET /runs/{run}", d.runPage("overview", d.overview))
	private.Handle("GET /runs/{run}/trials", d.runPage("trials", d.trials))
	private.Handle("GET /runs/{run}/stages", d.runPage("stages", stages))
	private.Handle("GET /runs/{run}/logs", d.runPage("logs", d.logs))
	private.Handle("GET /runs/{run}/results.csv", d.export(c.Ranking))
	private.Handle("GET /runs/{run}/sweep.html", d.export(c.Report))
	private.Handle("GET /artifacts", d.page("artifacts", d.artifacts))
	private.Handle("GET /artifacts/{artifact}", d.page("artifact", d.artifact))
	private.Handle("GET /artifacts/{artifact}/{file...}", d.handle(d.file))
	private.HandleFunc("GET "+signInPath, func(http.ResponseWriter, *http.Request) {}) // the guard does all
	private.Handle("GET /static/", http.FileServerFS(static))
	private.Handle("GET /web/", http.StripPrefix("/web", http.FileServerFS(web.Files)))
	if c.Temporal != nil {
		private.Handle("/", c.Temporal)
	}
	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	all.Handle("GET /static/signin.js", http.FileServerFS(static))
	all.Handle("/", guard{c.Token, http.NewCrossOriginProtection().Handler(private)})
	return all
}
