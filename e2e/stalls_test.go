package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// untilRunsSays waits for the list of runs to hold some text.
func (d *desk) untilRunsSays(parts ...string) {
	d.Helper()
	var listed string
	d.until("runs says "+parts[0], func() bool {
		listed = d.run(0, "runs").stdout.String()
		return strings.Contains(listed, parts[0])
	})
	Mentions(d, listed, parts...)
}

func TestALongStageHoldsUpNoScanAndItsFailureCounts(t *testing.T) {
	const short = 1500 // their events are more than one workflow takes
	d := newDesk(t)
	d.write("scan.yaml", fmt.Sprintf(`steps:
  long: {uses: exec, retries: 0, with: {command: [sh, -c, 'echo >> %[1]s/long.log; until [ -e %[1]s/go ]; do sleep 0.1; done; exit 3']}}
  short: {uses: probe, with: {tally: short.log}}
sweep: {grid: {short.value: %[2]s}}`, d.dir, numbers(short)))
	p := d.start("run", "scan.yaml", "--slots", "3")
	p.until("the short stages have ended", func() bool { return lines(d.path("short.log")) >= short })
	d.write("go", "")
	Mentions(t, p.wait(1).stderr.String(), "exit status 3")
	Equal(t, "starts", []int{lines(d.path("long.log")), lines(d.path("short.log"))}, []int{1, short})
}

func TestARunWhoseHomeIsGoneSaysSoAndEnds(t *testing.T) {
	t.Parallel() // it mostly waits
	d := newDesk(t)
	d.env = []string{"LDFPG_STORE=store"}
	p := d.gated("go")
	p.untilItSays("started")
	OK(t, os.RemoveAll(d.path(".ldfpg")))
	p.untilItSays("cannot be written")
	Mentions(t, p.wait(1).stderr.String(), "LDFPG_HOME", "The same command then goes on")
	Equal(t, "state", d.status("go").State, "interrupted")
}

func TestALocalRunWaitsForItsStoreAndRunsSaysWhy(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = []string{"LDFPG_STORE=store"}
	p := d.gated("go")
	p.untilItSays("started")
	d.until("the store takes no writes", func() bool { // the run may make the folder again in between
		return os.RemoveAll(d.path("store/pending")) == nil && os.WriteFile(d.path("store/pending"), nil, 0o666) == nil
	})
	d.write("go", "")
	p.untilItSays("the store cannot be used")
	d.untilRunsSays("stalled", "not a directory")
	OK(t, os.Remove(d.path("store/pending")))
	p.wait(0)
	Equal(t, "tries", lines(d.path("go.log")), 1)
}

func TestARunSaysWhenTheHostOfItsServerIsSuspended(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	host := d.gated("first")
	host.untilItSays("started")
	guest := d.gated("second")
	guest.untilItSays("started")
	host.signal(syscall.SIGSTOP)
	guest.untilItSays("is suspended")
	host.signal(syscall.SIGCONT)
	d.write("second", "")
	guest.wait(0)
	Equal(t, "tries", lines(d.path("second.log")), 1)
}

// newGate returns a proxy to Temporal, which refuses some of its methods.
func newGate(t *testing.T, address string, refuses func(method string) bool) *httptest.Server {
	plain := new(http.Protocols)
	plain.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport, proxy.ErrorHandler = &http.Transport{Protocols: plain}, func(http.ResponseWriter, *http.Request, error) {}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuses(r.URL.Path) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.Config.Protocols = plain
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestInteropNoPauseOfTemporalRestartsAStage(t *testing.T) {
	lab := newTeam(t)
	user, machine := lab.member(), lab.member()
	var unheard atomic.Bool
	gate := newGate(t, lab.temporal.Address, func(method string) bool {
		return unheard.Load() && strings.Contains(method, "ActivityTaskHeartbeat")
	})
	machine.env = append(machine.env, "TEMPORAL_ADDRESS="+gate.Listener.Addr().String())
	worker := machine.startWorker("--slots", "2")
	p := user.start("run", user.write("spec.yaml", "steps: {a: {uses: probe, with: {gate: go, tally: a.log}}}"), "--worker-timeout", "5s")
	p.until("a try", func() bool { return lines(machine.path("a.log")) == 1 })
	lab.temporal.Pause(3 * time.Second)
	time.Sleep(2 * time.Second)
	Equal(t, "Temporal gave the try up", strings.Contains(lab.history(user.status("spec").ID), "ACTIVITY_TASK_TIMED_OUT"), false)
	lab.temporal.Pause(10 * time.Second)
	Mentions(t, p.stderr.String(), "no answer from "+lab.temporal.Address)

	unheard.Store(true)
	p.until("Temporal has given the try up", func() bool { return strings.Contains(lab.history(user.status("spec").ID), `"Busy"`) })
	unheard.Store(false)
	Equal(t, "tries", lines(machine.path("a.log")), 1)
	user.run(0, "cancel", "spec")
	p.wait(130)
	worker.untilItSays("stage stopped")
}

func TestInteropAWorkerWithAnotherStoreHoldsUpNoRun(t *testing.T) {
	lab := newTeam(t)
	user := lab.member()
	lab.member().startWorker("--store", "its-own")
	p := user.start("run", user.write("spec.yaml", "steps: {a: {uses: probe}}"))
	p.untilItSays("the same LDFPG_STORE")
	lab.member().startWorker()
	p.wait(0)
}

func TestInteropARunOutlastsRollingRestartsAndAStoreThatOnlyWorkersLose(t *testing.T) {
	const trials = 300
	lab := newTeam(t)
	user, machine := lab.member(), lab.member()
	user.env = append(user.env, S3Environment(lab.s3.Address)...)
	p := user.start("run", "--slots", "8", user.write("scan.yaml", fmt.Sprintf(
		"steps: {a: {uses: probe, retries: 0, with: {tally: a.log}}}\nsweep: {grid: {a.value: %s}}", numbers(trials))))
	p.untilItSays("is on the cluster")
	user.untilRunsSays("stalled", "ldfpg worker")
	for restart := range 8 {
		before, worker := lines(machine.path("a.log")), machine.startWorker("--slots", "2")
		p.until("the run goes on", func() bool { return lines(machine.path("a.log")) > before+3 })
		if restart == 0 {
			lab.faults.Forbidden.Store(true)
			user.untilRunsSays("the store cannot be used", "stalled")
			lab.faults.Forbidden.Store(false)
		}
		worker.signal(syscall.SIGTERM)
		worker.wait(0)
	}
	machine.startWorker("--slots", "2")
	p.wait(0)
}

func TestInteropAStageThatKillsItsWorkerFails(t *testing.T) {
	lab := newTeam(t)
	user, machine := lab.member(), lab.member()
	p := user.start("run", "--worker-timeout", "2s", user.write("spec.yaml", "steps: {a: {uses: exec, with: {command: [sh, -c, 'kill -9 $PPID']}}}"))
	for range 5 {
		worker := machine.start("worker", "--allow-exec")
		p.until("the worker dies", worker.ended)
	}
	machine.startWorker("--allow-exec")
	Mentions(t, p.wait(1).stderr.String(), "its worker died 5 times", "memory")
}

func TestInteropAWorkerThatTemporalRefusesSaysSoAndIsNotReady(t *testing.T) {
	d := newDesk(t)
	var revoked atomic.Bool
	// As with an API key for one namespace, the server's own health is out of reach.
	gate := newGate(t, Temporal(t).Address, func(method string) bool {
		return strings.Contains(method, "grpc.health") || revoked.Load() && strings.Contains(method, "/Poll")
	})
	d.env = []string{"TEMPORAL_ADDRESS=" + gate.Listener.Addr().String()}
	port := FreePort(t)
	worker := d.startWorker("--listen", "127.0.0.1:"+port)
	Equal(t, "ready", Answers("http://127.0.0.1:"+port+"/readyz"), true)

	revoked.Store(true)
	gate.CloseClientConnections()
	worker.untilItSays("refuses this worker")
	status, reason := get(t, "http://127.0.0.1:"+port+"/readyz")
	Equal(t, "status", status, http.StatusServiceUnavailable)
	Mentions(t, reason, "TEMPORAL_NAMESPACE")
}
