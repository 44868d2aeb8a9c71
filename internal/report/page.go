// Package report writes the pages that show a fit and a sweep. Each is one HTML file that needs no network.
package report

import (
	"bytes"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/internal/web"
)

//go:embed report.css templates scripts/*.js third_party
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": count, "program": version.Program, "capital": capital,
	}).ParseFS(files, "templates/*.html"))
})

// count returns a number with its noun, as in "1 run" and "2,000 frames".
func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// page is what the templates see.
type page struct {
	Report    any // for the markup
	Data      any // for the scripts
	Style     template.CSS
	Libraries []template.JS
	Licences  map[string]string
	Modules   template.HTML

	err error
}

// newPage starts a page with the shared style and plotting libraries.
func newPage(report, data any) *page {
	p := &page{Report: report, Data: data, Licences: map[string]string{}}
	p.Style = template.CSS(p.read(web.Files, "style.css") + p.read(files, "report.css"))
	for _, name := range web.Libraries {
		p.addLibrary(web.Files, name)
	}
	return p
}

func (p *page) read(from fs.FS, name string) string {
	text, err := fs.ReadFile(from, name)
	if err != nil {
		p.err = err
	}
	return string(text)
}

// addLibrary adds a script and, since the page is a copy that gets passed on, its licence.
func (p *page) addLibrary(from fs.FS, name string) {
	library := name[:strings.IndexAny(name, ".-")]
	p.Libraries = append(p.Libraries, template.JS(p.read(from, name)))
	p.Licences[path.Base(library)] = p.read(from, library+".LICENSE")
}

// render fills the template NAME.html, and runs the script NAME.js in it.
func (p *page) render(name string) ([]byte, error) {
	// An import map lets modules that live inside one file import each other.
	imports := map[string]string{}
	add := func(specifier, source string) {
		imports[specifier] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString([]byte(source))
	}
	add("web/page.js", p.read(web.Files, "page.js"))
	scripts, err := files.ReadDir("scripts")
	if err != nil {
		return nil, err
	}
	for _, script := range scripts {
		add("report/"+script.Name(), p.read(files, "scripts/"+script.Name()))
	}
	importMap, err := json.Marshal(map[string]any{"imports": imports})
	if err != nil {
		return nil, err
	}
	if p.err != nil {
		return nil, p.err
	}
	p.Modules = template.HTML(fmt.Sprintf(`<script type="importmap">%s</script><script type="module">import "report/%s.js"</script>`, importMap, name))
	var out bytes.Buffer
	err = templates().ExecuteTemplate(&out, name+".html", p)
	return out.Bytes(), err
}
