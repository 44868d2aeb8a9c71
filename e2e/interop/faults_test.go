package interop

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestInteropTrainingSurvivesFaults(t *testing.T) {
	Ordeal{Kills: 5, Updates: 4000, Outage: 5 * time.Second}.Survive(t)
}

func TestInteropNoPauseOfTemporalRestartsAStage(t *testing.T) {
	lab := NewTeam(t)
	user := lab.Member()
	machine := lab.Member()
	var heartbeatsAreLost atomic.Bool
	gate := newGate(t, lab.Temporal.Address, func(method string) bool {
		return heartbeatsAreLost.Load() && strings.Contains(method, "ActivityTaskHeartbeat")
	})
	machine.Env = append(machine.Env, "TEMPORAL_ADDRESS="+gate.Listener.Addr().String())
	worker := machine.StartWorker("--slots", "2")
	spec := user.Write("spec.yaml", "steps: {a: {uses: probe, with: {gate: go, tally: a.log}}}")
	p := user.Start("run", spec, "--worker-timeout", "5s")
	p.UntilLines(machine.Path("a.log"), 1)
	history := func() string { return lab.History(user.Status("spec").ID) }

	// The first pause is shorter than the timeout, and the second is longer.
	lab.Temporal.Pause(3 * time.Second)
	time.Sleep(2 * time.Second)
	Omits(t, "the history", history(), "ACTIVITY_TASK_TIMED_OUT")
	lab.Temporal.Pause(10 * time.Second)
	p.Says("no answer from " + lab.Temporal.Address)

	// Temporal starts the stage again, but the first attempt still holds it.
	heartbeatsAreLost.Store(true)
	p.Until("Temporal has given the attempt up", func() bool {
		return strings.Contains(history(), `"Busy"`)
	})
	heartbeatsAreLost.Store(false)
	Equal(t, "attempts", machine.Lines("a.log"), 1)

	user.Run("cancel", "spec")
	p.Wait(Interrupted)
	worker.UntilItSays("stage stopped")
}

func TestInteropAWorkerWithAnotherStoreHoldsUpNoRun(t *testing.T) {
	lab := NewTeam(t)
	user := lab.Member()
	lab.Member().StartWorker("--store", "its-own")
	p := user.Start("run", user.Write("spec.yaml", "steps: {a: {uses: probe}}"))
	p.UntilItSays("the same LDFPG_STORE")
	lab.Member().StartWorker()
	p.Wait(Success)
}

func TestInteropARunOutlastsRollingRestartsAndAStoreThatOnlyWorkersLose(t *testing.T) {
	const trials = 300
	lab := NewTeam(t)
	machine := lab.Member()
	// The user reaches the bucket directly, and so meets none of its faults.
	user := lab.Member()
	user.Env = append(user.Env, S3Environment(lab.S3.Address)...)
	spec := user.Write("scan.yaml", `steps: {a: {uses: probe, retries: 0, with: {tally: a.log}}}
sweep: {grid: {a.value: `+Numbers(0, trials)+`}}`)
	p := user.Start("run", "--slots", "8", spec)
	p.UntilItSays("is on the cluster")
	user.UntilRunsSays("stalled", "ldfpg worker")

	for restart := range 8 {
		before := machine.Lines("a.log")
		worker := machine.StartWorker("--slots", "2")
		p.Until("the run goes on", func() bool { return machine.Lines("a.log") > before+3 })
		if restart == 0 {
			lab.Faults.Forbidden.Store(true)
			user.UntilRunsSays("the store cannot be used", "stalled")
			lab.Faults.Forbidden.Store(false)
		}
		worker.Signal(syscall.SIGTERM)
		worker.Wait(Success)
	}
	machine.StartWorker("--slots", "2")
	p.Wait(Success)
}

func TestInteropAStageThatKillsItsWorkerFails(t *testing.T) {
	lab := NewTeam(t)
	user := lab.Member()
	machine := lab.Member()
	spec := user.Write("spec.yaml", `steps:
  a: {uses: exec, with: {command: [sh, -c, 'kill -9 $PPID']}}`)
	p := user.Start("run", "--worker-timeout", "2s", spec)
	for range 5 {
		worker := machine.Start("worker", "--allow-exec")
		p.Until("the worker dies", worker.Ended)
	}
	machine.StartWorker("--allow-exec")
	p.Wait(Failure).Says("its worker died 5 times", "memory")
}

func TestInteropAWorkerThatTemporalRefusesSaysSoAndIsNotReady(t *testing.T) {
	var revoked atomic.Bool
	gate := newGate(t, Temporal(t).Address, func(method string) bool {
		// As with an API key for one namespace, the server's own health is out of reach.
		if strings.Contains(method, "grpc.health") {
			return true
		}
		return revoked.Load() && strings.Contains(method, "/Poll")
	})
	d := NewDesk(t)
	d.Env = []string{"TEMPORAL_ADDRESS=" + gate.Listener.Addr().String()}
	address := "127.0.0.1:" + FreePort(t)
	readiness := "http://" + address + "/readyz"
	worker := d.StartWorker("--listen", address)
	Expect(t, "the worker is ready", Answers(readiness))

	revoked.Store(true)
	gate.CloseClientConnections()
	worker.UntilItSays("refuses this worker")
	response := Get(t, readiness)
	Equal(t, "status", response.Status, http.StatusServiceUnavailable)
	Mentions(t, response.Body, "TEMPORAL_NAMESPACE")
}
