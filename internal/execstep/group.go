package execstep

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// grace is how long a command has, once told to stop, to write its checkpoint.
const grace = 4 * time.Second

// runGroup runs a command in a process group of its own, all of which ends with it, with ctx, or with this process.
//
// The group's leader is a shell that waits on a pipe from this process, and kills the group when the pipe
// closes. Nothing else reaches grandchildren after a kill -9.
func runGroup(ctx context.Context, cmd *exec.Cmd) error {
	leader := exec.Command("/bin/sh", "-c", "trap '' TERM; read line; kill -KILL 0")
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return errors.New("/bin/sh, which watches over commands, cannot start: " + err.Error())
	}
	group := leader.Process.Pid
	end := func() { _ = syscall.Kill(-group, syscall.SIGKILL) } // until it is waited for, the leader keeps the number taken
	defer func() {
		end()
		lifeline.Close()
		_ = leader.Wait() // it was killed
	}()

	// With a pipe of our own, waiting for the command does not wait for children that it left behind.
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	output := cmd.Stdout
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = writer, writer, &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		return err
	}
	copied, exited := make(chan struct{}), make(chan error, 1)
	go func() {
		_, _ = io.Copy(output, reader) // it ends at the deadline below at the latest
		close(copied)
	}()
	go func() { exited <- cmd.Wait() }()
	select {
	case err = <-exited:
	case <-ctx.Done():
		_ = syscall.Kill(-group, syscall.SIGTERM)
		killer := time.AfterFunc(grace, end)
		err = cmp.Or(ctx.Err(), <-exited)
		killer.Stop()
	}
	end()
	_ = reader.SetReadDeadline(time.Now().Add(time.Second)) // for a daemon that left the group with the pipe
	<-copied
	return err
}
