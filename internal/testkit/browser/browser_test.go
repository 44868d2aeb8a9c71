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
	page := `<!doctype html>
		<a download="a.csv" href="data:text/csv,1">save</a>
		<button onclick="
			console.error('logged');
			fetch('` + other.URL + `').catch(() => this.textContent = 'refused');
			throw Error('thrown')
		">go</button>`
	p := Open(t, Write(t, t.TempDir(), "page.html", page))

	name, content := p.Download("a")
	Equal(t, "the download's name", name, "a.csv")
	Equal(t, "the download's content", content, "1")
	hasWebGL := Eval[bool](p, `document.createElement("canvas").getContext("webgl2") != null`)
	Equal(t, "WebGL", hasWebGL, true)
	p.Look("page")
	Equal(t, "faults", p.Faults(), nil)

	p.Click("button")
	p.Until(`document.querySelector("button").textContent == "refused"`)
	Mentions(t, strings.Join(p.Faults(), "\n"), "logged", "thrown", "outside request: "+other.URL)
}
