package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"regexp"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var record = flag.String("record", "", "a folder to save workflow histories in")

// These runs take each of the workflow's paths. workflows/testdata has their histories from earlier builds.
func TestInteropHistoriesCoverRetriesPreemptionAndCancelling(t *testing.T) {
	lab := newTeam(t)
	user, machine := lab.member(), lab.member()
	worker := machine.startWorker()
	user.run(1, "run", user.write("scan.yaml", `steps:
  a: {uses: probe, with: {fail: 1, tally: a.log}}
  b: {uses: probe, needs: {x: a}, retries: 0}
sweep: {points: [{b.value: 1}, {b.panic: true}, {b.value: 2}], objective: b.sum}`))

	p := user.start("run", user.write("cancelled.yaml", "steps: {a: {uses: probe, with: {gate: never, tally: gate.log}}}"))
	p.until("a try", func() bool { return lines(machine.path("gate.log")) == 1 })
	worker.signal(syscall.SIGTERM)
	<-worker.done
	machine.startWorker()
	p.until("another", func() bool { return lines(machine.path("gate.log")) == 2 })
	user.run(0, "cancel", "cancelled")
	p.wait(130)

	machines := regexp.MustCompile(`"(identity|name)":"[^"]*[@:][^"]*"`)
	for name, events := range map[string][]string{
		"scan":      {"ACTIVITY_TASK_FAILED", "TIMER_FIRED", "WORKFLOW_EXECUTION_COMPLETED"},
		"cancelled": {"Interrupted", "ACTIVITY_TASK_CANCEL_REQUESTED", "WORKFLOW_EXECUTION_CANCELED"},
	} {
		var history bytes.Buffer
		OK(t, json.Compact(&history, []byte(lab.history(user.status(name).ID))))
		if Mentions(t, history.String(), events...); *record != "" {
			Write(t, *record, name+".json", machines.ReplaceAllString(history.String(), `"$1":"worker"`)+"\n")
		}
	}
}
