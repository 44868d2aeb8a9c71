package execstep

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// grace is how long a command has, once told to stop, to write its checkpoint.
	grace = 4 * time.Second
	// lastOutputWait limits the wait for a daemon that has left the group, and keeps the output open.
	lastOutputWait = time.Second
)

// processGroup holds a command and all that it starts.
//
// Its leader is a shell that waits on a pipe from this process, and kills the group when the pipe
// closes. Nothing else reaches grandchildren after a kill -9 of this process.
type processGroup struct {
	leader   *exec.Cmd
	lifeline io.Closer
}

func startGroup() (*processGroup, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' TERM; read line; kill -KILL 0")
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	return &processGroup{leader: leader, lifeline: lifeline}, nil
}

// id is the leader's process number. No other process can get that number until close.
func (g *processGroup) id() int { return g.leader.Process.Pid }

func (g *processGroup) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.id(), signal) // all of them may have ended already
}

func (g *processGroup) kill() { g.signal(syscall.SIGKILL) }

func (g *processGroup) close() {
	g.kill()
	g.lifeline.Close()
	_ = g.leader.Wait() // it only reports that the leader was killed
}

// start starts a command in the group, and returns a pipe with its output and its messages.
// With a pipe of our own, waiting for the command does not wait for children that it left behind.
func (g *processGroup) start(cmd *exec.Cmd) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close() // the command has a copy
	cmd.Stdout = writer
	cmd.Stderr = writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id()}
	if err := cmd.Start(); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

// wait returns when the command has ended. If ctx ends first, the group is told to stop, and is
// killed after the grace.
func (g *processGroup) wait(ctx context.Context, cmd *exec.Cmd) error {
	var exitErr error
	exited := make(chan struct{})
	go func() {
		exitErr = cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
		return exitErr
	case <-ctx.Done():
	}
	g.signal(syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(grace):
		g.kill()
		<-exited
	}
	return ctx.Err()
}

// runInGroup runs a command in a process group of its own. The whole group ends with the command,
// with ctx, or with this process.
func runInGroup(ctx context.Context, cmd *exec.Cmd, output io.Writer) error {
	group, err := startGroup()
	if err != nil {
		// The error is not wrapped, or a missing shell would pass for the command's missing program.
		return errors.New("/bin/sh, which watches over commands, cannot start: " + err.Error())
	}
	defer group.close()
	pipe, err := group.start(cmd)
	if err != nil {
		return err
	}
	defer pipe.Close()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, pipe) // it ends at the deadline below at the latest
	}()

	err = group.wait(ctx, cmd)
	group.kill()
	_ = pipe.SetReadDeadline(time.Now().Add(lastOutputWait)) // an open pipe always takes one
	<-copied
	return err
}
