package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

// served is a running dashboard.
type served struct {
	*process
	link, origin, token string
}

func (d *desk) serve(flags ...string) served {
	d.Helper()
	s := served{process: d.start(with([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)}
	s.until("its address", func() bool { return strings.HasSuffix(s.stdout.String(), "\n") })
	s.link = strings.TrimSpace(s.stdout.String())
	s.origin, s.token, _ = strings.Cut(s.link, "/?token=")
	return s
}

func (s served) get(path string) (int, string) {
	return get(s, s.origin+path, "Authorization", "Bearer "+s.token)
}

func (s served) post(path, body string) int {
	request := Must(http.NewRequest(http.MethodPost, s.origin+path, strings.NewReader(body)))(s)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response := Must(http.DefaultClient.Do(request))(s)
	defer response.Body.Close()
	return response.StatusCode
}

func shows(text string) string { return fmt.Sprintf("document.body.innerText.includes(%q)", text) }

func rowsAre(n int) string {
	return fmt.Sprintf(`document.querySelectorAll("#list tbody tr").length == %d`, n)
}

const workflowsAPI = "/api/v1/namespaces/default/workflows"

func TestTheDashboardNeedsItsTokenAndChangesNothing(t *testing.T) {
	d := newDesk(t)
	run := d.start("run", d.write("spec.yaml", "name: waits\nsteps: {a: {uses: probe}, b: {uses: probe, needs: {a: a}, with: {gate: go, tally: tally}}}"))
	run.until("it waits", func() bool { return exists(d.path("tally")) })
	s, id := d.serve("--temporal-ui"), d.status("waits").ID
	artifact := "/artifacts/" + filepath.Base(d.glob(".ldfpg/store/artifacts/*")[0])
	for path, text := range map[string]string{
		"/": id, "/runs/" + id: "running", "/runs/waits/results.csv": "a.sum", "/artifacts": "probe", artifact: "metrics.json", artifact + "/metrics.json": "sum",
		"/static/main.js": "import", "/namespaces/default/workflows": "svelte", workflowsAPI + "/" + id: "WORKFLOW_EXECUTION_STATUS_RUNNING",
		"/api/v1/settings": `"DisableWriteActions":true`,
	} {
		for _, given := range []string{"", "Bearer ", "Bearer wrong"} {
			code, _ := get(t, s.origin+path, "Authorization", given)
			Equal(t, "status of "+path+" without the token", code, http.StatusUnauthorized)
		}
		_, page := s.get(path)
		Mentions(t, page, text)
	}
	for _, path := range []string{"/runs/none", "/artifacts/none", artifact + "/none", artifact + "/..%2Fmanifest.json"} {
		code, _ := s.get(path)
		Equal(t, "status of "+path, code, http.StatusNotFound)
	}
	for _, action := range []string{"/terminate", "/cancel", "/signal/query/x", "%2Fquery%2Fx/terminate"} {
		Equal(t, "status of "+action, s.post(workflowsAPI+"/"+id+action, "{}"), http.StatusMethodNotAllowed)
	}
	d.write("go", "")
	run.wait(0)
	s.until("it has taken the server over", func() bool {
		_, page := s.get(workflowsAPI + "/" + id)
		return strings.Contains(page, "WORKFLOW_EXECUTION_STATUS_COMPLETED")
	})
	s.signal(syscall.SIGTERM)
	s.wait(0)
}

func TestWithoutATokenTheDashboardAnswersOnlyThisMachine(t *testing.T) {
	s := newDesk(t).serve("--no-token")
	code, page := get(t, s.link)
	Equal(t, "status", code, http.StatusOK)
	Mentions(t, page, "no runs yet")
	request := Must(http.NewRequest(http.MethodGet, s.link, nil))(t)
	request.Host = "rebound.invalid"
	response := Must(http.DefaultClient.Do(request))(t)
	defer response.Body.Close()
	Equal(t, "status under another name", response.StatusCode, http.StatusForbidden)
}

func TestTheDashboardPagesALargeScan(t *testing.T) {
	d := newDesk(t)
	values := ""
	for i := range 100 {
		values += fmt.Sprint(i+1, ",")
	}
	spec := "name: large\nsteps: {a: {uses: probe, with: {gate: never, tally: tally}}, b: {uses: probe, needs: {a: a}}}\nsweep: {grid: {a.value: [%s], b.value: [%[1]s]}}"
	d.start("run", d.write("spec.yaml", fmt.Sprintf(spec, values))).until("it runs", func() bool { return exists(d.path("tally")) })
	s := d.serve()
	for path, text := range map[string]string{
		"": "10000 trials", "/trials?page=999": "9901 to 10000 of 10000", "/stages?step=b&page=2": "101 to 200 of 10000", "/trials?q=a.value%3D7+b.value%3D1": "#601",
	} {
		_, page := s.get("/runs/large" + path)
		Mentions(t, page, text)
		Equal(t, path+" is small", len(page) < 50<<10, true)
	}
}

func TestInteropTheDashboardFollowsAScan(t *testing.T) {
	d := newDesk(t)
	topology, trajectory := Example(t)
	d.write("slow", "")
	d.write("scan.yaml", fmt.Sprintf(`extends: tuned
steps:
  frames: {with: {topology: %s, trajectories: %s, stride: 10}}
  encoder: {uses: paced-encoder, with: {desk: %s}}
  sample: {with: {samples: 16}}
sweep: {grid: {diffusion.width: [16, 32], diffusion.learning_rate: [0.001, 1e300]}, objective: {metric: score.rmwd, min_novelty: 0}}`, topology, trajectory, d.dir))
	s := d.serve("--temporal-ui")
	page := browser.Open(t, s.link)
	Equal(t, "the address keeps no token", browser.Eval[string](page, "location.href"), s.origin+"/")
	run := d.start(with([]string{"run", "scan.yaml"}, sets("*.train_steps=20", "encoder.train_steps=1000")...)...)
	page.Click("#list a")

	page.Until(`document.querySelector('.node.running[data-id=encoder]') && document.querySelector("#charts figcaption")?.innerText.includes("live")`)
	Equal(t, "the graph is connected", page.Count(".graph .edge") >= page.Count(".node")-1, true)
	page.Look("dashboard-running")
	OK(t, os.Remove(d.path("slow")))
	run.wait(1)
	page.Until(shows("4 trials: 2\u00a0done, 2\u00a0failed") + `&& document.querySelectorAll("#charts figure:not([hidden]) > svg").length == 2`)
	Equal(t, "ranked trials", page.Count("#ranking tbody tr"), 2)
	Mentions(t, page.Text("#failures"), "diverged")
	_, numbers := page.Download(`#charts .csv[aria-label*=decoder]`)
	Mentions(t, numbers, "curve,step,loss\n", "held out,20,")
	_, picture := page.Download(`#charts .svg[aria-label*=diffusion]`)
	Mentions(t, picture, "<svg", "Training (steps)")
	page.Look("dashboard-ended")

	page.Click(`.tabs a[href$="/trials"]`)
	page.Until(rowsAre(4))
	page.Set("select[name=metric]", "diffusion.loss")
	page.Until(`document.querySelector("thead")?.textContent.includes("diffusion.loss")`)
	page.Look("dashboard-trials")
	page.Set("select[name=state]", "done")
	page.Until(rowsAre(2))
	page.Click("#list tbody a")
	page.Until(shows("Trial #"))
	page.Look("dashboard-stages")
	page.Set("select[name=step]", "report")
	page.Until(rowsAre(1))
	page.Click(`#list a[href^="/artifacts/"]`)
	Mentions(t, page.Text("#origins"), "topology.pdb")
	page.Look("dashboard-artifact")
	page.Click(`#files a[href$="report.html"]`)
	page.Until(`location.pathname.endsWith("report.html") && document.querySelector("canvas")`)
	_, picture = page.Download(".save.svg")
	Mentions(t, picture, "<svg")

	page.Go(s.origin + "/runs/scan")
	page.Click(`a[href$="/sweep.html"]`)
	page.Until(`location.pathname.endsWith("sweep.html") && document.querySelector(".chart svg")`)

	page.Go(s.origin + "/runs/scan")
	page.Click(`.tabs a[href^="/namespaces/"]`)
	const workflow = `document.querySelector('table a[href*="/workflows/scan-"]')`
	page.Until(workflow)
	page.Go(browser.Eval[string](page, workflow+".href"))
	page.Until(shows("Task Queue") + "&&" + shows("local-"))
}

func TestInteropTheDashboardKeepsMarkupAsTextAndArtifactsApart(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	d := newDesk(t)
	d.write("page.html", `<!doctype html><p>trying</p><script>
		const p = document.querySelector("p");
		fetch("/").then(() => p.textContent = "read the dashboard", () => p.textContent = "refused, from " + origin);
	</script>`)
	d.env = []string{"LDFPG_STORE=" + markup}
	d.run(0, "run", "--out", markup+"-out", d.write("spec.yaml", `name: `+markup+`
steps: {a: {uses: exec, with: {files: [page.html], command: [sh, -c, 'seq 30; echo "`+markup+`"; cp page.html "$LDFPG_OUT/`+markup+`#?.html"']}}}
sweep: {grid: {a.params.x: ["=1+1", "`+markup+`"]}}`))
	s := d.serve()
	page := browser.Open(t, s.link)
	inert := func(selector string) {
		t.Helper()
		Mentions(t, page.Text(selector), markup)
		Equal(t, "images", page.Count("img"), 0)
	}
	inert("#list")
	inert(".site")
	page.Click("#list a")
	inert("#heading")
	inert("#ranking")
	page.Click(`.tabs a[href$="/trials"]`)
	_, table := page.Download("#csv")
	Mentions(t, table, ",'=1+1,")
	page.Set("input[name=q]", markup)
	browser.Eval[bool](page, `(document.querySelector("form").requestSubmit(), true)`)
	page.Until(rowsAre(1))
	inert("#list")
	page.Click(`.tabs a[href$="/logs"]`)
	inert("pre")
	page.Look("dashboard-logs")
	page.Click(`#list a[href^="?stage="]`)
	page.Until(`document.querySelector("pre")?.innerText.startsWith("1\n2\n")`)
	page.Click(`.site a[href="/artifacts"]`)
	page.Click(`#list a[href^="/artifacts/"]`)
	inert("#files")
	Equal(t, "faults so far", page.Faults(), nil)
	page.Click("#files a")
	page.Until(shows("refused, from null"))
	Mentions(t, strings.Join(page.Faults(), "\n"), "Content Security Policy")

	page.Go(s.origin)
	s.kill()
	Mentions(t, page.Text("#trouble:not([hidden])"), "does not answer")
	page.Go("about:blank")
	Mentions(t, strings.Join(page.Faults(), "\n"), "ERR_CONNECTION_REFUSED")
}

func TestInteropTheDashboardShowsAClusterAndItsBucket(t *testing.T) {
	lab := newTeam(t)
	ana := lab.member()
	lab.member().startWorker()
	ana.run(0, "run", ana.write("spec.yaml", "name: shared\nsteps: {a: {uses: probe, with: {value: 7}}}\noutputs: {sum.json: a/metrics.json}"))
	page := browser.Open(t, lab.member().serve("--temporal-ui").link)
	page.Click("#list a")
	page.Until(`document.querySelector("#outputs a")`)
	Mentions(t, browser.Eval[string](page, `fetch(document.querySelector("#outputs a").href).then(r => r.text())`), `"sum": 7`)
	page.Click(`.site a[href^="/namespaces/"]`)
	page.Until(shows(ana.status("shared").ID))
}
