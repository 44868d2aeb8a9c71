package dashboard

import (
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/ldfpg/ldfpg/internal/engine"
)

func fileLink(address, name string) string {
	return (&url.URL{Path: "/artifacts/" + address + "/" + name}).EscapedPath()
}

const plainText = "text/plain; charset=utf-8"

// shownTypes are the files that a browser shows. It saves all others, so none can pass for a script of the
// dashboard.
var shownTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".svg":  "image/svg+xml",
	".png":  "image/png",
	".jpg":  "image/jpeg",
	".json": plainText,
	".yaml": plainText,
	".txt":  plainText,
	".log":  plainText,
}

func (d *dashboard) artifactFile(w http.ResponseWriter, r *http.Request) error {
	manifest, err := d.engine.StoredArtifact(r.Context(), r.PathValue("artifact"))
	if err != nil {
		return err
	}
	name := r.PathValue("file")
	file, err := d.engine.OpenFile(r.Context(), manifest, name)
	if err != nil {
		return err
	}
	defer file.Close()
	serveFile(w, r, name, manifest.Finished, file.File)
	return nil
}

// runFile serves a file that is made from a run's results so far.
func (d *dashboard) runFile(makeFile func(context.Context, *engine.Status) ([]byte, error)) http.Handler {
	return d.handle(func(w http.ResponseWriter, r *http.Request) error {
		v, err := d.run(r.PathValue("run"))
		if err != nil {
			return err
		}
		content, err := makeFile(r.Context(), v.Status)
		if err != nil {
			return err
		}
		serveFile(w, r, v.ID+path.Ext(r.URL.Path), time.Time{}, bytes.NewReader(content))
		return nil
	})
}

func rankingCSV(_ context.Context, status *engine.Status) ([]byte, error) { return status.CSV(), nil }

func serveFile(w http.ResponseWriter, r *http.Request, name string, modified time.Time, content io.ReadSeeker) {
	contentType, isShown := shownTypes[path.Ext(name)]
	disposition := "inline"
	if !isShown {
		contentType = "application/octet-stream"
		disposition = "attachment"
	}
	filename := map[string]string{"filename": path.Base(name)}
	w.Header().Set("Content-Security-Policy", filePolicy)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, filename))
	http.ServeContent(w, r, "", modified, content)
}
