// Package report writes the pages that show a fit and a sweep. Each is one HTML file that needs no
// network.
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
	"regexp"
	"strings"
	"sync"

	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/internal/web"
)

//go:embed report.css templates scripts/*.js third_party
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"count": count, "program": version.Program, "capital": capital}
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*.html"))
})

// page is what the templates see.
type page struct {
	Report    any // for the markup
	Data      any // for the scripts
	Style     template.CSS
	Libraries []template.JS
	Licences  map[string]string // by library
	Modules   template.HTML
}

// library is somebody else's script. The licence of NAME.min.js or NAME-min.js is NAME.LICENSE.
type library struct {
	from fs.FS
	path string
}

// render fills the template NAME.html, and runs the script NAME.js in it. Every page has the
// plotting libraries, and may ask for more.
func render(name string, report, data any, more ...library) ([]byte, error) {
	style, err := styleSheet()
	if err != nil {
		return nil, err
	}
	modules, err := moduleScripts(name)
	if err != nil {
		return nil, err
	}
	p := &page{Report: report, Data: data, Style: style, Modules: modules, Licences: map[string]string{}}
	for _, l := range append(plottingLibraries(), more...) {
		if err := p.addLibrary(l); err != nil {
			return nil, err
		}
	}
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", p); err != nil {
		return nil, err
	}
	return html.Bytes(), nil
}

func styleSheet() (template.CSS, error) {
	shared, err := fs.ReadFile(web.Files, "style.css")
	if err != nil {
		return "", err
	}
	own, err := files.ReadFile("report.css")
	if err != nil {
		return "", err
	}
	return template.CSS(shared) + template.CSS(own), nil
}

func plottingLibraries() []library {
	var all []library
	for _, name := range web.Libraries {
		all = append(all, library{from: web.Files, path: name})
	}
	return all
}

// addLibrary adds a script and, since the page is a copy that gets passed on, its licence.
func (p *page) addLibrary(l library) error {
	script, err := fs.ReadFile(l.from, l.path)
	if err != nil {
		return err
	}
	stem := l.path[:strings.IndexAny(l.path, ".-")]
	licence, err := fs.ReadFile(l.from, stem+".LICENSE")
	if err != nil {
		return err
	}
	p.Libraries = append(p.Libraries, template.JS(script))
	p.Licences[path.Base(stem)] = string(licence)
	return nil
}

// moduleScripts returns the elements that run the script NAME.js. An import map lets modules that
// live inside one file import each other.
func moduleScripts(name string) (template.HTML, error) {
	imports := map[string]string{}
	if err := addModule(imports, "report/"+name+".js"); err != nil {
		return "", err
	}
	importMap, err := json.Marshal(map[string]any{"imports": imports})
	if err != nil {
		return "", err
	}
	const elements = `<script type="importmap">%s</script><script type="module">import "report/%s.js"</script>`
	return template.HTML(fmt.Sprintf(elements, importMap, name)), nil
}

var importedModule = regexp.MustCompile(`(?m)^(?:import .*|\}) from "(.+)";$`)

// addModule adds one of our scripts as a data URL, and all that it imports. A page carries no others, so a change
// to the sweep's page leaves the report of a fit, which is cached by key, as it is.
func addModule(urls map[string]string, name string) error {
	if urls[name] != "" {
		return nil
	}
	source, err := readModule(name)
	if err != nil {
		return err
	}
	urls[name] = dataURL(source)
	for _, found := range importedModule.FindAllSubmatch(source, -1) {
		if err := addModule(urls, string(found[1])); err != nil {
			return err
		}
	}
	return nil
}

// readModule takes the name under which scripts import a module.
func readModule(name string) ([]byte, error) {
	if shared, isShared := strings.CutPrefix(name, "web/"); isShared {
		return fs.ReadFile(web.Files, shared)
	}
	return files.ReadFile("scripts/" + path.Base(name))
}

func dataURL(script []byte) string {
	return "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(script)
}
