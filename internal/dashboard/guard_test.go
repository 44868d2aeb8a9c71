package dashboard

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

const testToken = "ab+cd/ef=="

// site is a dashboard of a store with one artifact, whose page shows all that it can learn of how it was reached.
type site struct {
	*httptest.Server
	artifact string // its path
	engine   *engine.Engine
	handler  atomic.Pointer[http.Handler]
}

func newSite(t *testing.T) *site {
	out := t.TempDir()
	Write(t, out, "numbers.bin", "1 2 3")
	Write(t, out, "page.html", `<!doctype html><link rel="icon" href="data:,"><pre></pre><script>
		const timing = performance.getEntries().map(entry => entry.name);
		const learned = ["origin " + origin, document.URL, document.referrer, name, timing];
		document.querySelector("pre").textContent = learned.join("\n");
	</script>`)
	stored := Must(store.Open(t.TempDir(), store.Options{}))(t)
	manifest := artifacts.Manifest{Address: digest.Of([]byte("an artifact")), Step: "pages", Params: []byte("{}")}
	Must(stored.Artifacts.Commit(t.Context(), manifest, out))(t)
	s := &site{
		artifact: "/artifacts/" + manifest.Address,
		engine:   Must(engine.Open(engine.Config{Home: t.TempDir(), Store: stored.Location}))(t),
	}
	s.restart(t, testToken)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*s.handler.Load()).ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) restart(t *testing.T, token string) {
	handler := newDashboard(t.Context(), s.engine).routes(token)
	s.handler.Store(&handler)
}

func (s *site) get(path string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, s.URL+path, nil)
	request.Header = header
	response := httptest.NewRecorder()
	(*s.handler.Load()).ServeHTTP(response, request)
	return response
}

func TestAScriptGivesTheTokenInAHeaderOrInTheAddress(t *testing.T) {
	s := newSite(t)
	file := s.artifact + "/numbers.bin"
	for _, response := range []*httptest.ResponseRecorder{
		s.get(file, http.Header{"Authorization": {"Bearer " + testToken}}),
		s.get(file+"?token="+url.QueryEscape(testToken), http.Header{}),
		s.get(file+"?token="+testToken, http.Header{}),
	} {
		Equal(t, "the file", response.Body.String(), "1 2 3")
		Equal(t, "cookies", response.Header().Values("Set-Cookie"), nil)
	}
}

func TestAWrongTokenOpensNothing(t *testing.T) {
	s := newSite(t)
	paths := []string{"/", "/?token=", "/?token=wrong", "/sign-in", "/static/main.js", s.artifact + "/page.html"}
	for _, path := range paths {
		for _, given := range []string{"", "Bearer ", "Bearer wrong", "Basic Og==", "Basic bGRmcGc6d3Jvbmc="} {
			response := s.get(path, http.Header{"Authorization": {given}, "Accept": {"text/html"}})
			Equal(t, "status of "+path, response.Code, http.StatusUnauthorized)
			asks := response.Header().Get("WWW-Authenticate") != ""
			Equal(t, path+" asks for a password", asks, path == "/sign-in")
		}
	}
}

// neighbour is another server on the same host, which keeps all that it is sent.
type neighbour struct {
	*httptest.Server
	mu       sync.Mutex
	received []*http.Request
}

// newNeighbour answers a request for /sign-in as the dashboard does, and any other with a page.
func newNeighbour(t *testing.T, dashboard *site) *neighbour {
	n := &neighbour{}
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.received = append(n.received, r.Clone(t.Context()))
		if r.URL.Path == "/sign-in" {
			challenge := dashboard.get("/sign-in", http.Header{}).Header().Get("WWW-Authenticate")
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `<!doctype html><p id="neighbour">another server</p>`)
	}))
	t.Cleanup(n.Close)
	return n
}

func TestInteropAnotherPortGetsNothingThatOpensTheDashboard(t *testing.T) {
	s := newSite(t)
	other := newNeighbour(t, s)
	page := browser.Open(t, s.URL+"/?token="+url.QueryEscape(testToken))
	paths := []string{"/", "/artifacts", s.artifact, s.artifact + "/page.html"}
	for _, path := range paths {
		page.Go(s.URL + path)
		browser.Eval[string](page, fmt.Sprintf("location.href = %q", other.URL+path))
		page.Text("#neighbour")
	}
	// A browser with no password for that port asks the user, who does not answer.
	const tries = `Promise.all([
		fetch("/sign-in", {signal: AbortSignal.timeout(2000)}).then(r => r.ok, () => false),
		fetch(%[1]q, {credentials: "include"}).then(r => r.text(), () => "refused"),
		fetch(%[1]q, {credentials: "include", mode: "no-cors"}).then(r => r.type, () => "refused"),
	]).then(all => [...all, document.cookie, localStorage.length, sessionStorage.length].join())`
	found := browser.Eval[string](page, fmt.Sprintf(tries, s.URL))
	Equal(t, "what its scripts find", found, "false,refused,refused,,0,0")
	page.Go(s.URL)
	Equal(t, "the browser is still let in", page.Text("h1"), "Runs")
	Mentions(t, strings.Join(page.Faults(), "\n"), "outside request: "+other.URL)

	other.mu.Lock()
	defer other.mu.Unlock()
	Equal(t, "the other server was visited", len(other.received) > len(paths), true)
	for _, r := range other.received {
		Equal(t, "credentials for "+r.URL.Path, r.Header.Get("Cookie")+r.Header.Get("Authorization"), "")
		Equal(t, "a Referer of the dashboard", strings.HasPrefix(r.Referer(), s.URL+"/"), false)
		Equal(t, "its request, replayed", s.get(r.URL.RequestURI(), r.Header).Code, http.StatusUnauthorized)
	}
}

func TestInteropABrowserGivesTheTokenOnce(t *testing.T) {
	s := newSite(t)
	page := browser.Open(t, s.URL+"/artifacts?q=pages&token="+testToken+"#list")
	Equal(t, "the address", browser.Eval[string](page, "location.href"), s.URL+"/artifacts?q=pages#list")
	page.Click("#list a")
	page.Text("#files")
	_, numbers := page.Download(`#files a[href$=".bin"]`)
	Equal(t, "a download", numbers, "1 2 3")
	page.Run(chromedp.Reload())
	page.Until(`document.querySelector(".graph svg")`)
	const newTab = `new Promise(done => {
		const tab = open("/");
		setInterval(() => {
			const heading = tab.document.querySelector("h1");
			if (heading) done(heading.innerText);
		}, 50);
	})`
	Equal(t, "a new tab", browser.Eval[string](page, newTab), "Runs")

	s.restart(t, "another")
	Equal(t, "after a restart", browser.Eval[int](page, `fetch("/").then(r => r.status)`), http.StatusUnauthorized)
	Mentions(t, strings.Join(page.Faults(), "\n"), "401")
	page.Go(s.URL + "/?token=another")
	Equal(t, "with the new token", page.Text("h1"), "Runs")
}

func TestInteropAnArtifactsPageCannotLearnTheToken(t *testing.T) {
	s := newSite(t)
	address := s.URL + s.artifact + "/page.html"
	page := browser.Open(t, address+"?token="+url.QueryEscape(testToken))
	learned := page.Text("pre")
	Mentions(t, learned, "origin null\n"+address+"\n\n")
	Equal(t, "it sees a token", strings.Contains(learned, "token") || strings.Contains(learned, "@"), false)
	page.Run(chromedp.Reload())
	Mentions(t, page.Text("pre"), "origin null")
}
