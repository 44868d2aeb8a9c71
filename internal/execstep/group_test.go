package execstep

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// onFirstOutput cancels a context as soon as a command says that it is ready.
type onFirstOutput struct{ cancel context.CancelFunc }

func (o onFirstOutput) Write(p []byte) (int, error) {
	o.cancel()
	return len(p), nil
}

// cancelWhenReady runs a script, and cancels it when it first prints.
func (w *worker) cancelWhenReady(t *testing.T, params map[string]any) *attempt {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	a := w.prepare(t)
	a.Output = onFirstOutput{cancel: cancel}
	a.run(ctx, t, params)
	return a
}

// watchProcesses makes a named pipe, which a script is to open for all its processes with
// "exec 3> $WATCHED". The function that it returns fails unless they all end soon. Their numbers
// would not show that, since a zombie keeps its number.
func watchProcesses(t *testing.T) (checkEnded func()) {
	path := filepath.Join(t.TempDir(), "pipe")
	OK(t, syscall.Mkfifo(path, 0o600))
	t.Setenv("WATCHED", path)
	closed := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path) // it returns when no process has the pipe open any more
		closed <- err
	}()
	return func() {
		t.Helper()
		select {
		case err := <-closed:
			OK(t, err)
		case <-time.After(10 * time.Second):
			t.Error("a process of the command lives on")
		}
	}
}

func TestChildrenThatACommandLeavesBehindEndWithIt(t *testing.T) {
	checkEnded := watchProcesses(t)
	start := time.Now()
	a := new(worker).attempt(t, shell("exec 3> $WATCHED; sleep 60 & echo done"))
	OK(t, a.err)
	Equal(t, "the log", a.log.String(), "done\n")
	Equal(t, "it waited for the child", time.Since(start) > 30*time.Second, false)
	checkEnded()
}

func TestACancelledCommandCanWriteALastCheckpoint(t *testing.T) {
	w := new(worker)
	cancelled := w.cancelWhenReady(t, inCheckpoint(`
		trap 'sleep 0.2; echo stopped > state; exit 0' TERM
		echo ready
		for second in $(seq 60); do sleep 1 || true; done`))
	// A command that ends well after the signal has still not done its work.
	Equal(t, "it was cancelled", errors.Is(cancelled.err, context.Canceled), true)
	Equal(t, "the next attempt's state", w.attempt(t, inCheckpoint("cat state")).log.String(), "stopped\n")
}

func TestACommandThatIgnoresTheSignalIsKilledWithItsChildrenAfterTheGrace(t *testing.T) {
	checkEnded := watchProcesses(t)
	start := time.Now()
	a := new(worker).cancelWhenReady(t, shell("exec 3> $WATCHED; trap '' TERM; sleep 60 & echo ready; wait"))
	took := time.Since(start)
	Equal(t, "it was cancelled", errors.Is(a.err, context.Canceled), true)
	if took < grace || took > 30*time.Second {
		t.Errorf("it ended after %v, and the grace is %v", took, grace)
	}
	checkEnded()
}

func TestAGroupEndsWhenItsLifelineCloses(t *testing.T) {
	group := Must(startGroup())(t)
	defer group.close()
	cmd := exec.Command("sleep", "60")
	output := Must(group.start(cmd))(t)
	defer output.Close()
	OK(t, group.lifeline.Close()) // as the system does when this process is killed
	Refused(t, cmd.Wait(), "signal: killed")
}

func TestTheLogOfATimeoutNamesWhatWasWithheld(t *testing.T) {
	t.Setenv("DB_PASS", "correct-horse")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	a := new(worker).prepare(t)
	a.run(ctx, t, shell("sleep 60"))
	Equal(t, "it timed out", errors.Is(a.err, context.DeadlineExceeded), true)
	Mentions(t, a.log.String(), "withheld", "DB_PASS")
}
