package dashboard

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

func fileLink(address, name string) string {
	return (&url.URL{Path: "/artifacts/" + address + "/" + name}).EscapedPath()
}

const plainText = "text/plain; charset=utf-8"

// shownTypes are the files that a browser shows. It saves all others, so none can pass for a script of the dashboard.
var shownTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg",
	".json": plainText, ".yaml": plainText, ".txt": plainText, ".log": plainText,
}

func (d *dashboard) file(w http.ResponseWriter, r *http.Request) error {
	m, err := d.Store.Find(r.Context(), r.PathValue("artifact"))
	if err != nil {
		return err
	}
	name := r.PathValue("file")
	if !m.Has(name) {
		return step.BadInput("the artifact %.12s has no file %q", m.Address, name)
	}
	local, err := d.Store.Fetch(r.Context(), m, name)
	if err != nil {
		return err
	}
	defer local.Close()
	file, err := os.OpenInRoot(local.Dir, name)
	if err != nil {
		return err
	}
	defer file.Close()
	serveFile(w, r, name, m.Finished, file)
	return nil
}

func (d *dashboard) export(write Export) http.Handler {
	return d.handle(func(w http.ResponseWriter, r *http.Request) error {
		v, err := d.run(r.PathValue("run"))
		if err != nil {
			return err
		}
		var out bytes.Buffer
		if err := write(r.Context(), &out, v.Run, v.Plan, v.Status.Results); err != nil {
			return err
		}
		serveFile(w, r, v.ID+path.Ext(r.URL.Path), time.Time{}, bytes.NewReader(out.Bytes()))
		return nil
	})
}

func serveFile(w http.ResponseWriter, r *http.Request, name string, modified time.Time, content io.ReadSeeker) {
	kind, disposition := shownTypes[path.Ext(name)], "inline"
	if kind == "" {
		disposition = "attachment"
	}
	w.Header().Set("Content-Security-Policy", filePolicy)
	w.Header().Set("Content-Type", cmp.Or(kind, "application/octet-stream"))
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(name)}))
	http.ServeContent(w, r, "", modified, content)
}
