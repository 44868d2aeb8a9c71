package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestTheDashboardNeedsItsTokenAndChangesNothing(t *testing.T) {
	d := NewDesk(t)
	spec := d.Write("spec.yaml", `name: waits
steps:
  a: {uses: probe}
  b: {uses: probe, needs: {a: a}, with: {gate: go, tally: tally}}`)
	run := d.Start("run", spec)
	run.Until("it waits", func() bool { return d.Has("tally") })
	dashboard := d.Serve("--temporal-ui")
	id := d.Status("waits").ID
	workflow := WorkflowsAPI + "/" + id
	artifact := "/artifacts/" + filepath.Base(d.Glob(".ldfpg/store/artifacts/*")[0])

	pages := map[string]string{
		"/":                             id,
		"/runs/" + id:                   "running",
		"/runs/waits/results.csv":       "a.sum",
		"/artifacts":                    "probe",
		artifact:                        "metrics.json",
		artifact + "/metrics.json":      "sum",
		"/static/main.js":               "import",
		"/namespaces/default/workflows": "svelte",
		workflow:                        "WORKFLOW_EXECUTION_STATUS_RUNNING",
		"/api/v1/settings":              `"DisableWriteActions":true`,
	}
	for path, text := range pages {
		for _, authorization := range []string{"", "Bearer ", "Bearer wrong"} {
			request := NewGet(t, dashboard.Origin+path)
			request.Header.Set("Authorization", authorization)
			status := Send(t, request).Status
			Equal(t, "status of "+path+" without the token", status, http.StatusUnauthorized)
		}
		Mentions(t, dashboard.Get(path).Body, text)
	}

	missing := []string{
		"/runs/none", "/artifacts/none", artifact + "/none", artifact + "/..%2Fmanifest.json",
	}
	for _, path := range missing {
		Equal(t, "status of "+path, dashboard.Get(path).Status, http.StatusNotFound)
	}
	actions := []string{"/terminate", "/cancel", "/signal/query/x", "%2Fquery%2Fx/terminate"}
	for _, action := range actions {
		response := dashboard.Post(workflow+action, "{}")
		Equal(t, "status of "+action, response.Status, http.StatusMethodNotAllowed)
	}

	d.Write("go", "")
	run.Wait(Success)
	dashboard.Until("it has taken the server over", func() bool {
		return strings.Contains(dashboard.Get(workflow).Body, "WORKFLOW_EXECUTION_STATUS_COMPLETED")
	})
	dashboard.Signal(syscall.SIGTERM)
	dashboard.Wait(Success)
}

func TestWithoutATokenTheDashboardAnswersOnlyThisMachine(t *testing.T) {
	dashboard := NewDesk(t).Serve("--no-token")
	response := Get(t, dashboard.Link)
	Equal(t, "status", response.Status, http.StatusOK)
	Mentions(t, response.Body, "no runs yet")

	request := NewGet(t, dashboard.Link)
	request.Host = "rebound.invalid"
	Equal(t, "status under another name", Send(t, request).Status, http.StatusForbidden)
}

func TestTheDashboardPagesALargeScan(t *testing.T) {
	const largestPage = 50 << 10
	d := NewDesk(t)
	spec := d.Write("spec.yaml", fmt.Sprintf(`name: large
steps:
  a: {uses: probe, with: {gate: never, tally: tally}}
  b: {uses: probe, needs: {a: a}}
sweep: {grid: {a.value: %[1]s, b.value: %[1]s}}`, Numbers(1, 100)))
	d.Start("run", spec).Until("it runs", func() bool { return d.Has("tally") })

	dashboard := d.Serve()
	pages := map[string]string{
		"/runs/large":                                  "10000 trials",
		"/runs/large/trials?page=999":                  "9901 to 10000 of 10000",
		"/runs/large/stages?step=b&page=2":             "101 to 200 of 10000",
		"/runs/large/trials?q=a.value%3D7+b.value%3D1": "#601",
	}
	for path, text := range pages {
		page := dashboard.Get(path).Body
		Mentions(t, page, text)
		Expect(t, path+" is small", len(page) < largestPage)
	}
}
