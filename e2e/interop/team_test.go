package interop

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestInteropThreeWorkersShareAScan(t *testing.T) {
	lab := NewTeam(t)
	ana := lab.Member()
	topology, trajectory := Example(t)
	spec := fmt.Sprintf(`extends: tuned
steps:
  frames: {with: {topology: %s, trajectories: %s}}
  sample: {with: {samples: 32}}
sweep:
  grid: {encoder.latent: [4, 8], decoder.width: [16, 32], diffusion.width: [16, 32]}`,
		topology, trajectory)
	run := Args{"run", "scan.yaml", "--json", "--out", "out"}.Set("*.train_steps=30")
	ana.Write("scan.yaml", spec)
	ana.Run(run.With("--detach")...)
	id := ana.Status("scan").ID
	ana.Until("status says that no worker is there", func() bool {
		return slices.Equal(ana.Status("scan").Unserved, []string{"cpu"})
	})
	ana.Run("doctor").Prints("no worker is free on cpu", "honours conditional writes")

	// With the trajectory hidden, the workers must get it through the store.
	OK(t, os.Rename(trajectory, trajectory+".hidden"))
	address := "127.0.0.1:" + FreePort(t)
	workers := []*Process{
		lab.Member().StartWorker("--listen", address),
		lab.Member().StartWorker(),
		lab.Member().StartWorker(),
	}
	trials := ana.Run("resume", "scan", "--json").Trials()
	OK(t, os.Rename(trajectory+".hidden", trajectory))
	Equal(t, "the last rank", trials[7].Rank, 8)
	checkEachStageStartedOnce(t, workers)
	checkMetricsAndHealth(t, workers[0], "http://"+address)

	// Someone who shares only the bucket has the results at once.
	ben := lab.BucketOnly()
	ben.Write("scan.yaml", spec)
	ben.Run(run...).Says("nothing to compute")
	ben.SameFiles("out/ensemble.xtc", ana.Path("out/ensemble.xtc"))

	ana.Run("artifacts", "name", "scan:sample", "best-model")
	checkTheBestModelTravels(ben)
	checkGCKeepsTheBestModel(ana)

	history := lab.History(id)
	payloads := payloadsOf(t, history)
	Mentions(t, payloads, `"ticket"`)
	writtenDown := map[string]string{
		"the history":            history,
		"the history's payloads": payloads,
		"a worker's log":         workers[0].Stderr(),
		"the stages' logs":       ana.Run("logs", "scan").Stdout(),
		"the manifests":          ana.Run("artifacts", "ls", "--json").Stdout(),
	}
	for what, text := range writtenDown {
		Omits(t, what, text, AccessKey, SecretKey)
	}
}

// stagesOfTheSweep counts the two that all trials share, three for each encoder, the decoders, the
// denoisers, and three for each trial.
const stagesOfTheSweep = 2 + 2*3 + 4 + 4 + 8*3

func checkEachStageStartedOnce(t *testing.T, workers []*Process) {
	started := map[string]bool{}
	for _, worker := range workers {
		entries := worker.Logged("stage started")
		Expect(t, "each worker took part", len(entries) > 0)
		for _, entry := range entries {
			Expect(t, entry.Stage+" started once", !started[entry.Key])
			started[entry.Key] = true
		}
	}
	Equal(t, "stages", len(started), stagesOfTheSweep)
}

func checkMetricsAndHealth(t *testing.T, worker *Process, origin string) {
	metrics := Get(t, origin+"/metrics").Body
	finished := len(worker.Logged("stage finished"))
	Mentions(t, metrics, fmt.Sprintf(`ldfpg_stage_events_total{event="finished"} %d`, finished))
	Mentions(t, metrics, "ldfpg_slots 1")
	Expect(t, "the worker is healthy", Answers(origin+"/healthz"))
	Expect(t, "the worker is ready", Answers(origin+"/readyz"))
}

// checkTheBestModelTravels copies it to a folder store, and samples from it without the bucket.
func checkTheBestModelTravels(d *Desk) {
	d.Run("artifacts", "show", "best-model").Prints("state-denoiser", "run01.xtc sha256:")
	d.Run("artifacts", "copy", "best-model", "--to", "laptop")
	away := &Desk{TB: d.TB, Dir: d.Dir, Env: []string{"LDFPG_STORE=laptop"}}
	away.Run("sample", "best-model", "-n", "32", "--out", "again.xtc")
	away.Run("artifacts", "get", "best-model", "--out", "got")
	away.SameFiles("again.xtc", "got/ensemble.xtc")
}

func checkGCKeepsTheBestModel(d *Desk) {
	artifacts := func() int {
		const headerLines = 1
		return strings.Count(d.Run("artifacts", "ls").Stdout(), "\n") - headerLines
	}
	d.Run("artifacts", "gc", "--days", "0").Prints("Nothing was deleted")
	Equal(d, "artifacts after gc's plan", artifacts(), stagesOfTheSweep)
	d.Run("artifacts", "gc", "--days", "0", "--yes")
	Equal(d, "the named artifact and its lineage", artifacts(), 8)
	d.Run("artifacts", "verify")
}

// payloadsOf returns all the payloads of a history, which has them in base64, as one text.
func payloadsOf(t *testing.T, history string) string {
	payload := regexp.MustCompile(`"data": "([^"]*)"`)
	var decoded strings.Builder
	for _, groups := range payload.FindAllStringSubmatch(history, -1) {
		decoded.Write(Must(base64.StdEncoding.DecodeString(groups[1]))(t))
	}
	return decoded.String()
}

func TestInteropTwoPeopleComputeAStageOnceAndCancelApart(t *testing.T) {
	lab := NewTeam(t)
	ana := lab.Member()
	ben := lab.Member()
	machine := lab.Member()
	worker := machine.StartWorker("--slots", "3")

	// startBoth starts a run of the same stage for each. It returns once Ben's waits for Ana's.
	startBoth := func(gate string) (anas, bens *Process) {
		spec := fmt.Sprintf("steps: {a: {uses: probe, with: {gate: %[1]s, tally: %[1]s.log}}}", gate)
		anas = ana.Start("run", ana.Write(gate+"-ana.yaml", spec))
		anas.UntilLines(machine.Path(gate+".log"), 1)
		bens = ben.Start("run", ben.Write(gate+"-ben.yaml", spec))
		isOfTheseRuns := func(entry LogEntry) bool { return strings.HasPrefix(entry.Run, gate) }
		bens.Until("the second waits", func() bool {
			return slices.ContainsFunc(worker.Logged("stage waiting"), isOfTheseRuns)
		})
		return anas, bens
	}

	_, bens := startBoth("both")
	machine.Write("both", "")
	bens.Wait(Success)

	// When Ana cancels, Ben's run takes the stage over.
	anas, bens := startBoth("cancel")
	ana.Run("cancel", "cancel-ana")
	anas.Wait(Interrupted)
	bens.UntilLines(machine.Path("cancel.log"), 2)
	machine.Write("cancel", "")
	bens.Wait(Success)
	Equal(t, "attempts at the stage that nobody cancelled", machine.Lines("both.log"), 1)

	// A worker without --allow-exec hands a command back.
	touch := fmt.Sprintf("steps: {a: {uses: exec, with: {command: [touch, %s]}}}", machine.Path("ran"))
	handedBack := ana.Start("run", ana.Write("exec.yaml", touch))
	handedBack.UntilItSays("--allow-exec")
	ana.UntilRunsSays("stalled", "--allow-exec")
	Expect(t, "the command has not run", !machine.Has("ran"))

	// A stage with no retries outlasts three workers that are told to stop.
	noRetries := "steps: {a: {uses: probe, retries: 0, with: {gate: last, tally: last.log}}}"
	preempted := ana.Start("run", ana.Write("preempted.yaml", noRetries))
	for attempt := 1; attempt <= 3; attempt++ {
		preempted.UntilLines(machine.Path("last.log"), attempt)
		stopPromptly(t, worker)
		worker = machine.StartWorker("--allow-exec")
	}
	machine.Write("last", "")
	preempted.Wait(Success)
	handedBack.Wait(Success)
	Expect(t, "the command ran once it was allowed", machine.Has("ran"))
}

func stopPromptly(t *testing.T, worker *Process) {
	worker.Signal(syscall.SIGTERM)
	select {
	case <-worker.Done():
	case <-time.After(10 * time.Second):
		t.Fatal("the worker did not stop")
	}
}

func TestInteropTemporalBehindTLSAndAnAPIKey(t *testing.T) {
	const key = "an-api-key-0123456789"
	d := NewDesk(t)
	gate := newTLSGate(t, Temporal(t).Address, key)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gate.Certificate().Raw})
	d.Write("ca.pem", string(authority))

	// The doctor starts the embedded server, whose keys then serve as a client certificate.
	d.Run("doctor")
	const keys = ".ldfpg/server/keys.pem"
	certificate := Args{"--temporal-tls-cert", keys, "--temporal-tls-key", keys}
	d.Env = []string{
		"TEMPORAL_ADDRESS=" + gate.Listener.Addr().String(),
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH=ca.pem",
		"TEMPORAL_API_KEY=wrong",
	}
	d.Exits(Failure, certificate.With("doctor")...).Prints("FAULT", "TEMPORAL_API_KEY")

	d.Env = append(d.Env, "TEMPORAL_API_KEY="+key)
	worker := d.StartWorker(certificate...)
	spec := d.Write("spec.yaml", "steps: {a: {uses: probe}}")
	d.Run(certificate.With("run", spec)...)
	Equal(t, "stages", len(worker.Logged("stage finished")), 1)
	Omits(t, "the worker's log", worker.Stderr(), key)
	dashboard := d.Serve(certificate.With("--temporal-ui")...)
	Mentions(t, dashboard.Get(WorkflowsAPI).Body, d.Status("spec").ID)
}
