package dashboard

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/web"
	"github.com/ldfpg/ldfpg/step"
)

//go:embed pages
var sources embed.FS

var pages = template.Must(template.New("").Funcs(pageFunctions).ParseFS(sources, "pages/*.html"))

var pageFunctions = template.FuncMap{
	"show":      plan.Show,
	"file":      fileLink,
	"variant":   variant,
	"duration":  duration,
	"short":     short,
	"libraries": func() []string { return web.Libraries },
	"size":      func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
	"figure":    func(value float64) string { return fmt.Sprintf("%.4g", value) },
	"when":      func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04 MST") },
	"cut": func(text, at string) [2]string {
		before, after, _ := strings.Cut(text, at)
		return [2]string{before, after}
	},
	"has": func(figures map[string]float64, name string) bool {
		_, ok := figures[name]
		return ok
	},
	"json": func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	},
}

func short(digest string) string { return fmt.Sprintf("%.12s", digest) }

func duration(seconds float64) string {
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 6000:
		return fmt.Sprintf("%.1f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}

// view is what a page's template gets.
type view struct {
	Page, Store, Temporal string
	Query                 url.Values
	Run                   *runView // nil unless the page is a run's
	Data                  any
}

// handle answers an error with a page.
func (d *dashboard) handle(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		status := http.StatusInternalServerError
		if step.IsBadInput(err) {
			status = http.StatusNotFound
		}
		if err := d.render(w, r, status, view{Page: "error", Data: err.Error()}); err != nil {
			http.Error(w, err.Error(), status)
		}
	}
}

func (d *dashboard) render(w http.ResponseWriter, r *http.Request, status int, v view) error {
	v.Store = d.engine.StoreLocation()
	v.Temporal = d.temporalPath
	v.Query = r.URL.Query()
	var out bytes.Buffer
	if err := pages.ExecuteTemplate(&out, v.Page, v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // the browser may have gone
	return nil
}

func (d *dashboard) page(name string, load func(*http.Request) (any, error)) http.Handler {
	return d.handle(func(w http.ResponseWriter, r *http.Request) error {
		data, err := load(r)
		if err != nil {
			return err
		}
		return d.render(w, r, http.StatusOK, view{Page: name, Data: data})
	})
}

func (d *dashboard) runPage(name string, load func(*http.Request, *runView) (any, error)) http.Handler {
	return d.handle(func(w http.ResponseWriter, r *http.Request) error {
		run, err := d.run(r.PathValue("run"))
		if err != nil {
			return err
		}
		data, err := load(r, run)
		if err != nil {
			return err
		}
		return d.render(w, r, http.StatusOK, view{Page: name, Run: run, Data: data})
	})
}
