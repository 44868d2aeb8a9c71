// Package dashboard serves read-only pages of a store's runs.
package dashboard

import (
	"bytes"
	"context"
	"crypto/subtle"
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

//go:embed pages.html
var source string

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"describe": plan.Describe, "value": func(v *float64) float64 { return *v },
}).Parse(source))

const (
	cookieName = "ldfpg_token"
	mostRows   = 500
)

type dashboard struct {
	store *store.Store
	state func(context.Context, store.Run) string
}

// New returns the pages, behind a token. state says whether a run that is recorded as running still is.
func New(s *store.Store, token string, state func(context.Context, store.Run) string) http.Handler {
	d, private, all := dashboard{s, state}, http.NewServeMux(), http.NewServeMux()
	private.Handle("GET /{$}", page("runs", d.runs))
	private.Handle("GET /runs/{id}", page("run", d.run))
	all.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	all.Handle("/", guard(token, private))
	return all
}

// guard takes the token as a bearer token, or once from the address and then from a cookie.
func guard(token string, next http.Handler) http.HandlerFunc {
	right := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1 }
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		cookie, err := r.Cookie(cookieName)
		switch {
		case right(r.URL.Query().Get("token")):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: url.QueryEscape(token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case right(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")), err == nil && right(unescaped(cookie.Value)):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open the address that 'ldfpg serve' printed, with its ?token=.", http.StatusUnauthorized)
		}
	}
}

func unescaped(text string) string {
	plain, _ := url.QueryUnescape(text) // a damaged cookie is then no token
	return plain
}

func page(name string, load func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var out bytes.Buffer
		data, err := load(r)
		if err == nil {
			err = pages.ExecuteTemplate(&out, name, data)
		}
		switch {
		case step.IsBadInput(err):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = out.WriteTo(w) // the browser may have gone
		}
	}
}

func (d dashboard) runs(r *http.Request) (any, error) {
	runs, err := d.store.Runs(r.Context())
	for i := range runs {
		runs[i].State = d.state(r.Context(), runs[i])
	}
	return map[string]any{"Store": d.store.Location, "Runs": runs}, err
}

func (d dashboard) run(r *http.Request) (any, error) {
	ctx := r.Context()
	run, p, err := plan.LoadRun(ctx, d.store, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	run.State = d.state(ctx, run)
	status, err := p.In(d.store).Status(ctx, run.ID, run.State == store.Running)
	if err != nil {
		return nil, err
	}
	logs, err := d.store.Logs(ctx, run.ID)
	stages := status.Stages()
	return map[string]any{
		"Run": run, "Swept": p.Swept, "Running": status.Running, "Most": mostRows, "Cut": max(len(stages), len(logs)) > mostRows,
		"Trials": status.Trials[:min(mostRows, len(status.Trials))], "Stages": stages[:min(mostRows, len(stages))], "Logs": logs[max(0, len(logs)-mostRows):],
	}, err
}
