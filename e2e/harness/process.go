package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// The exit statuses of the program.
const (
	Success     = 0
	Failure     = 1
	BadInput    = 2
	Interrupted = 130
)

// patience is how long a test waits for something to happen.
const patience = 2 * time.Minute

// Process is a command that was started at a desk. It is killed when the test ends.
type Process struct {
	desk           *Desk
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts a command, and does not wait for it.
func (d *Desk) Start(args ...string) *Process {
	d.Helper()
	program := d.Program
	if program == "" {
		program = Must(os.Executable())(d)
	}
	p := &Process{desk: d, cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Dir = d.Dir
	p.cmd.Env = append(programEnvironment(), d.Env...)
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	p.cmd.WaitDelay = time.Second // A child that outlives it may hold its output open.
	OK(d, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit status is read from ProcessState.
		close(p.done)
	}()
	d.Cleanup(p.Kill)
	return p
}

// Run runs a command to its end, and it must succeed.
func (d *Desk) Run(args ...string) *Process {
	d.Helper()
	return d.Exits(Success, args...)
}

// Exits runs a command to its end, and it must have the given exit status.
func (d *Desk) Exits(status int, args ...string) *Process {
	d.Helper()
	return d.Start(args...).Wait(status)
}

// Wait waits for the process to end, and it must have the given exit status.
func (p *Process) Wait(status int) *Process {
	p.desk.Helper()
	<-p.done
	got := p.cmd.ProcessState.ExitCode()
	if got != status {
		p.desk.Fatalf("%v: exit status %d, want %d\n%.2000s%s", p, got, status, p.Stdout(), p.Stderr())
	}
	return p
}

// String returns the process's arguments, for messages.
func (p *Process) String() string { return fmt.Sprint(p.cmd.Args[1:]) }

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done returns a channel that is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// Signal sends a signal to the process, which must still run.
func (p *Process) Signal(signal syscall.Signal) {
	p.desk.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.desk.Fatalf("%v: %v\n%s", p, err, p.Stderr())
	}
}

// Stdout returns the results that the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the messages that the process has written so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Prints fails the test unless the standard output holds every part.
func (p *Process) Prints(parts ...string) {
	p.desk.Helper()
	Mentions(p.desk, p.Stdout(), parts...)
}

// Says fails the test unless the standard error holds every part.
func (p *Process) Says(parts ...string) {
	p.desk.Helper()
	Mentions(p.desk, p.Stderr(), parts...)
}

// Decode reads the standard output as JSON.
func (p *Process) Decode(into any) {
	p.desk.Helper()
	OK(p.desk, json.Unmarshal([]byte(p.Stdout()), into))
}

// PeakMiB returns the most resident memory that an ended process had, on Linux.
func (p *Process) PeakMiB() float64 {
	usage := p.cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return float64(usage.Maxrss) / 1024
}

// Until waits for something to happen while the process runs.
func (p *Process) Until(what string, happened func() bool) {
	p.desk.Helper()
	if err := waitFor(what, happened, p.done); err != nil {
		p.desk.Fatalf("%v\n%s", err, p.Stderr())
	}
}

// UntilItSays waits for a text on the standard error.
func (p *Process) UntilItSays(text string) {
	p.desk.Helper()
	p.Until("it said "+text, func() bool { return strings.Contains(p.Stderr(), text) })
}

// Until waits for something that no single process brings about.
func (d *Desk) Until(what string, happened func() bool) {
	d.Helper()
	OK(d, waitFor(what, happened, nil))
}

// waitFor polls until something has happened. It gives up when ended is closed, or in the end.
func waitFor(what string, happened func() bool, ended <-chan struct{}) error {
	deadline := time.After(patience)
	for !happened() {
		select {
		case <-ended:
			if happened() {
				return nil
			}
			return fmt.Errorf("the command ended before %s", what)
		case <-deadline:
			return fmt.Errorf("gave up waiting for %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
