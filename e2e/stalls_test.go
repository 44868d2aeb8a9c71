package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// The tests in this file that mostly wait run in parallel.

func TestALongStageHoldsUpNoScanAndItsFailureCounts(t *testing.T) {
	const shortStages = 1500 // They make more events than one workflow takes.
	d := NewDesk(t)
	d.Write("scan.yaml", fmt.Sprintf(`steps:
  long:
    uses: exec
    retries: 0
    with:
      command: [sh, -c, 'echo >> %[1]s/long.log; until [ -e %[1]s/go ]; do sleep 0.1; done; exit 3']
  short: {uses: probe, with: {tally: short.log}}
sweep: {grid: {short.value: %[2]s}}`, d.Dir, Numbers(0, shortStages)))
	p := d.Start("run", "scan.yaml", "--slots", "3")
	p.Until("the short stages have ended", func() bool { return d.Lines("short.log") >= shortStages })
	d.Write("go", "")
	p.Wait(Failure).Says("exit status 3")
	Equal(t, "starts of the long stage", d.Lines("long.log"), 1)
	Equal(t, "starts of the short stages", d.Lines("short.log"), shortStages)
}

func TestARunWhoseHomeIsGoneSaysSoAndEnds(t *testing.T) {
	t.Parallel()
	d := NewDesk(t)
	d.Env = []string{"LDFPG_STORE=store"}
	p := d.StartGated("go")
	p.UntilItSays("started")
	OK(t, os.RemoveAll(d.Path(".ldfpg")))
	p.UntilItSays("cannot be written")
	p.Wait(Failure).Says("LDFPG_HOME", "The same command then goes on")
	Equal(t, "state", d.Status("go").State, "interrupted")
}

func TestALocalRunWaitsForItsStoreAndRunsSaysWhy(t *testing.T) {
	t.Parallel()
	d := NewDesk(t)
	d.Env = []string{"LDFPG_STORE=store"}
	p := d.StartGated("go")
	p.UntilItSays("started")

	// A file in place of this folder stops all writes. The run may make the folder again in between,
	// so the swap is repeated until it works.
	pending := d.Path("store/pending")
	d.Until("the store takes no writes", func() bool {
		if err := os.RemoveAll(pending); err != nil {
			return false
		}
		return os.WriteFile(pending, nil, 0o666) == nil
	})
	d.Write("go", "")
	p.UntilItSays("the store cannot be used")
	d.UntilRunsSays("stalled", "not a directory")
	d.Remove(pending)
	p.Wait(Success)
	Equal(t, "attempts", d.Lines("go.log"), 1)
}

func TestARunSaysWhenTheHostOfItsServerIsSuspended(t *testing.T) {
	t.Parallel()
	d := NewDesk(t)
	host := d.StartGated("first")
	host.UntilItSays("started")
	guest := d.StartGated("second")
	guest.UntilItSays("started")
	host.Signal(syscall.SIGSTOP)
	guest.UntilItSays("is suspended")
	host.Signal(syscall.SIGCONT)
	d.Write("second", "")
	guest.Wait(Success)
	Equal(t, "attempts", d.Lines("second.log"), 1)
}
