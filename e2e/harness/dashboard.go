package harness

import (
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// WorkflowsAPI is the path at which Temporal's UI lists the workflows.
const WorkflowsAPI = "/api/v1/namespaces/default/workflows"

// Dashboard is a running "ldfpg serve".
type Dashboard struct {
	*Process
	// Link is the address that it printed, with the token.
	Link string
	// Origin is the start of that address, without a path.
	Origin string
	token  string
}

// Serve starts a dashboard on a free loopback port.
func (d *Desk) Serve(flags ...string) Dashboard {
	d.Helper()
	serve := Args{"serve", "--listen", "127.0.0.1:0"}.With(flags...)
	p := d.Start(serve...)
	p.Until("its address", func() bool { return strings.HasSuffix(p.Stdout(), "\n") })
	link := strings.TrimSpace(p.Stdout())
	origin, token, _ := strings.Cut(link, "/?token=")
	return Dashboard{Process: p, Link: link, Origin: origin, token: token}
}

// Get asks for a path, with the token.
func (s Dashboard) Get(path string) Response { return s.send(http.MethodGet, path, "") }

// Post sends a body to a path, with the token.
func (s Dashboard) Post(path, body string) Response { return s.send(http.MethodPost, path, body) }

func (s Dashboard) send(method, path, body string) Response {
	request := Must(http.NewRequest(method, s.Origin+path, strings.NewReader(body)))(s.desk)
	request.Header.Set("Authorization", "Bearer "+s.token)
	return Send(s.desk, request)
}

// Response is an answer over HTTP.
type Response struct {
	Status int
	Body   string
}

// NewGet returns a GET request, which a test may change before it sends it.
func NewGet(t testing.TB, address string) *http.Request {
	return Must(http.NewRequest(http.MethodGet, address, nil))(t)
}

// Get asks for an address, with no token.
func Get(t testing.TB, address string) Response { return Send(t, NewGet(t, address)) }

// Send sends a request, and reads the whole answer.
func Send(t testing.TB, request *http.Request) Response {
	response := Must(http.DefaultClient.Do(request))(t)
	defer response.Body.Close()
	body := Must(io.ReadAll(response.Body))(t)
	return Response{Status: response.StatusCode, Body: string(body)}
}
