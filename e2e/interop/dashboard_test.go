package interop

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/browser"
)

// shows returns a JavaScript condition that the page shows a text.
func shows(text string) string { return fmt.Sprintf("document.body.innerText.includes(%q)", text) }

// rowsAre returns a JavaScript condition that the page's list has a number of rows.
func rowsAre(n int) string {
	return fmt.Sprintf(`document.querySelectorAll("#list tbody tr").length == %d`, n)
}

func TestInteropTheDashboardFollowsAScan(t *testing.T) {
	d := NewDesk(t)
	topology, trajectory := Example(t)
	d.Write("slow", "")
	d.Write("scan.yaml", fmt.Sprintf(`extends: tuned
steps:
  frames: {with: {topology: %s, trajectories: %s, stride: 10}}
  encoder: {uses: paced-encoder, with: {desk: %s}}
  sample: {with: {samples: 16}}
sweep:
  grid: {diffusion.width: [16, 32], diffusion.learning_rate: [0.001, 1e300]}
  objective: {metric: score.rmwd, min_novelty: 0}`, topology, trajectory, d.Dir))
	dashboard := d.Serve("--temporal-ui")
	page := browser.Open(t, dashboard.Link)
	address := browser.Eval[string](page, "location.href")
	Equal(t, "the address, which keeps no token", address, dashboard.Origin+"/")

	sweep := Args{"run", "scan.yaml"}.Set("*.train_steps=20", "encoder.train_steps=1000")
	run := d.Start(sweep...)
	page.Click("#list a")
	page.Until(`document.querySelector('.node.running[data-id=encoder]') &&
		document.querySelector("#charts figcaption")?.innerText.includes("live")`)
	Expect(t, "the graph is connected", page.Count(".graph .edge") >= page.Count(".node")-1)
	page.Look("dashboard-running")

	d.Remove("slow")
	run.Wait(Failure)
	checkTheEndedSweep(t, page)
	followATrialToItsReport(t, page)

	page.Go(dashboard.Origin + "/runs/scan")
	page.Click(`a[href$="/sweep.html"]`)
	page.Until(`location.pathname.endsWith("sweep.html") && document.querySelector(".chart svg")`)

	page.Go(dashboard.Origin + "/runs/scan")
	page.Click(`.tabs a[href^="/namespaces/"]`)
	const workflowLink = `document.querySelector('table a[href*="/workflows/scan-"]')`
	page.Until(workflowLink)
	page.Go(browser.Eval[string](page, workflowLink+".href"))
	page.Until(shows("Task Queue") + " && " + shows("local-"))
}

func checkTheEndedSweep(t *testing.T, page *browser.Page) {
	const twoCharts = `document.querySelectorAll("#charts figure:not([hidden]) > svg").length == 2`
	page.Until(shows("4 trials: 2\u00a0done, 2\u00a0failed") + " && " + twoCharts)
	Equal(t, "ranked trials", page.Count("#ranking tbody tr"), 2)
	Mentions(t, page.Text("#failures"), "diverged")
	_, numbers := page.Download(`#charts .csv[aria-label*=decoder]`)
	Mentions(t, numbers, "curve,step,loss\n", "held out,20,")
	_, picture := page.Download(`#charts .svg[aria-label*=diffusion]`)
	Mentions(t, picture, "<svg", "Training (steps)")
	page.Look("dashboard-ended")
}

func followATrialToItsReport(t *testing.T, page *browser.Page) {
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
	_, picture := page.Download(".save.svg")
	Mentions(t, picture, "<svg")
}

const markup = "<img src=x onerror=alert(1)>"

// runWithMarkup makes a run that has markup in its name, its store, its folder, a parameter, its log
// and the name of a file. That file is a page that tries to read the dashboard.
func runWithMarkup(d *Desk) {
	d.Write("page.html", `<!doctype html><p>trying</p><script>
		const p = document.querySelector("p");
		fetch("/").then(
			() => p.textContent = "read the dashboard",
			() => p.textContent = "refused, from " + origin);
	</script>`)
	spec := d.Write("spec.yaml", fmt.Sprintf(`name: %[1]s
steps:
  a:
    uses: exec
    with:
      files: [page.html]
      command: [sh, -c, 'seq 30; echo "%[1]s"; cp page.html "$LDFPG_OUT/%[1]s#?.html"']
sweep: {grid: {a.params.x: ["=1+1", "%[1]s"]}}`, markup))
	d.Env = []string{"LDFPG_STORE=" + markup}
	d.Run("run", "--out", markup+"-out", spec)
}

func TestInteropTheDashboardKeepsMarkupAsTextAndArtifactsApart(t *testing.T) {
	d := NewDesk(t)
	runWithMarkup(d)
	dashboard := d.Serve()
	page := browser.Open(t, dashboard.Link)
	showsItAsText := func(selector string) {
		t.Helper()
		Mentions(t, page.Text(selector), markup)
		Equal(t, "images", page.Count("img"), 0)
	}
	showsItAsText("#list")
	showsItAsText(".site")
	page.Click("#list a")
	showsItAsText("#heading")
	showsItAsText("#ranking")

	page.Click(`.tabs a[href$="/trials"]`)
	_, table := page.Download("#csv")
	Mentions(t, table, ",'=1+1,")
	page.Set("input[name=q]", markup)
	browser.Eval[bool](page, `document.querySelector("form").requestSubmit(); true`)
	page.Until(rowsAre(1))
	showsItAsText("#list")

	page.Click(`.tabs a[href$="/logs"]`)
	showsItAsText("pre")
	page.Look("dashboard-logs")
	page.Click(`#list a[href^="?stage="]`)
	page.Until(`document.querySelector("pre")?.innerText.startsWith("1\n2\n")`)

	page.Click(`.site a[href="/artifacts"]`)
	page.Click(`#list a[href^="/artifacts/"]`)
	showsItAsText("#files")
	Equal(t, "faults so far", page.Faults(), nil)

	// The artifact's page has no origin, and cannot read the dashboard.
	page.Click("#files a")
	page.Until(shows("refused, from null"))
	Mentions(t, strings.Join(page.Faults(), "\n"), "Content Security Policy")

	// A page whose server is gone says so.
	page.Go(dashboard.Origin)
	dashboard.Kill()
	Mentions(t, page.Text("#trouble:not([hidden])"), "does not answer")
	page.Go("about:blank")
	Mentions(t, strings.Join(page.Faults(), "\n"), "ERR_CONNECTION_REFUSED")
}

func TestInteropTheDashboardShowsAClusterAndItsBucket(t *testing.T) {
	lab := NewTeam(t)
	ana := lab.Member()
	lab.Member().StartWorker()
	spec := ana.Write("spec.yaml", `name: shared
steps: {a: {uses: probe, with: {value: 7}}}
outputs: {sum.json: a/metrics.json}`)
	ana.Run("run", spec)

	dashboard := lab.Member().Serve("--temporal-ui")
	page := browser.Open(t, dashboard.Link)
	page.Click("#list a")
	const outputLink = `document.querySelector("#outputs a")`
	page.Until(outputLink)
	output := browser.Eval[string](page, "fetch("+outputLink+".href).then(r => r.text())")
	Mentions(t, output, `"sum": 7`)
	page.Click(`.site a[href^="/namespaces/"]`)
	page.Until(shows(ana.Status("shared").ID))
}
