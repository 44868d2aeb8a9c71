package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestInteropFaultsAndDownloadsAreSeen(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	p := Open(t, Write(t, t.TempDir(), "page.html", `<!doctype html><a download="a.csv" href="data:text/csv,1">save</a>
		<button onclick="console.error('logged'); fetch('`+other.URL+`').catch(() => this.textContent = 'refused'); throw Error('thrown')">go</button>`))
	name, content := p.Download("a")
	Equal(t, "the download", name+" "+content, "a.csv 1")
	Equal(t, "WebGL", Eval[bool](p, `document.createElement("canvas").getContext("webgl2") != null`), true)
	p.Look("page")
	Equal(t, "faults", p.Faults(), nil)
	p.Click("button")
	p.Until(`document.querySelector("button").textContent == "refused"`)
	Mentions(t, strings.Join(p.Faults(), "\n"), "logged", "thrown", "outside request: "+other.URL)
}
