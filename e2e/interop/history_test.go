package interop

import (
	"bytes"
	"encoding/json"
	"flag"
	"regexp"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var record = flag.String("record", "", "a folder to save workflow histories in")

// machineName matches the fields of a history that name the machine on which it was made.
var machineName = regexp.MustCompile(`"(identity|name)":"[^"]*[@:][^"]*"`)

// These runs take each of the workflow's paths. workflows/testdata has their histories from earlier
// builds.
func TestInteropHistoriesCoverRetriesPreemptionAndCancelling(t *testing.T) {
	lab := NewTeam(t)
	user := lab.Member()
	machine := lab.Member()
	worker := machine.StartWorker()

	// In the first run a stage is retried, and a trial fails.
	sweep := user.Write("scan.yaml", `steps:
  a: {uses: probe, with: {fail: 1, tally: a.log}}
  b: {uses: probe, needs: {x: a}, retries: 0}
sweep: {points: [{b.value: 1}, {b.panic: true}, {b.value: 2}], objective: b.sum}`)
	user.Exits(Failure, "run", sweep)

	// The second loses its worker, and is then cancelled.
	endless := "steps: {a: {uses: probe, with: {gate: never, tally: gate.log}}}"
	p := user.Start("run", user.Write("cancelled.yaml", endless))
	p.UntilLines(machine.Path("gate.log"), 1)
	worker.Signal(syscall.SIGTERM)
	<-worker.Done()
	machine.StartWorker()
	p.UntilLines(machine.Path("gate.log"), 2)
	user.Run("cancel", "cancelled")
	p.Wait(Interrupted)

	eventsOfRuns := map[string][]string{
		"scan":      {"ACTIVITY_TASK_FAILED", "TIMER_FIRED", "WORKFLOW_EXECUTION_COMPLETED"},
		"cancelled": {"Interrupted", "ACTIVITY_TASK_CANCEL_REQUESTED", "WORKFLOW_EXECUTION_CANCELED"},
	}
	for run, events := range eventsOfRuns {
		indented := lab.History(user.Status(run).ID)
		var history bytes.Buffer
		OK(t, json.Compact(&history, []byte(indented)))
		Mentions(t, history.String(), events...)
		if *record != "" {
			anonymous := machineName.ReplaceAllString(history.String(), `"$1":"worker"`)
			Write(t, *record, run+".json", anonymous+"\n")
		}
	}
}
