// Package execstep is the step that runs a command, so that a plugin can be written in any language.
package execstep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ldfpg/ldfpg/step"
)

// Step runs a command.
var Step = step.Define(step.Info{
	Name:         "exec",
	Doc:          "Runs a command. It reads the folders $LDFPG_IN_<NAME>, and writes to $LDFPG_OUT.",
	Version:      1,
	MoreInputs:   true,
	Resumable:    true,
	RunsCommands: true,
}, params{CheckpointSeconds: 60}, run)

func run(ctx context.Context, job *step.Job, p params) error {
	inherited, err := inherit(os.Environ(), p.Secrets)
	if err != nil {
		return err
	}
	checkpoint := &checkpointFolder{job: job, dir: filepath.Join(job.Work, "checkpoint")}
	if err := checkpoint.restore(ctx); err != nil {
		return err
	}
	program := p.Command[0]
	cmd := exec.Command(program, p.Command[1:]...)
	cmd.Dir = filepath.Join(job.Work, "run")
	if err := makeWorkingFolder(cmd.Dir, p.Files); err != nil {
		return err
	}
	cmd.Env, err = environment(job, p, inherited.passed, checkpoint.dir)
	if err != nil {
		return err
	}

	tail := &outputTail{}
	output := newMasker(io.MultiWriter(job.Output, tail), inherited.masked)
	stopSaving := checkpoint.keepSaving(ctx, p.CheckpointSeconds)
	runErr := runInGroup(ctx, cmd, output)
	_ = output.Close() // a log that cannot be written is no fault of the command
	// The folder is saved however the command ended, since the next attempt goes on from it.
	saveErr := stopSaving()

	_, exited := errors.AsType[*exec.ExitError](runErr)
	switch {
	case exited && ctx.Err() == nil:
		inherited.logWithheld(job.Output)
		runErr = explainExit(program, runErr, tail, cmd.Dir)
	case errors.Is(runErr, context.DeadlineExceeded):
		inherited.logWithheld(job.Output) // it may have been waiting for a password
	case errors.Is(runErr, exec.ErrNotFound), errors.Is(runErr, fs.ErrNotExist):
		return noSuchProgram(program)
	}
	return errors.Join(runErr, saveErr)
}

// explainExit adds to an exit status the command's last words, and a hint if it lacked a file.
func explainExit(program string, exit error, tail *outputTail, dir string) error {
	err := fmt.Errorf("%s ended with %w", program, exit)
	if line := tail.lastLine(); line != "" {
		err = fmt.Errorf("%w: %s", err, line)
	}
	if name := tail.missingFile(dir); name != "" {
		const hint = "the command's folder starts empty, so if %s is yours, list it under files"
		err = fmt.Errorf("%w; "+hint, err, name)
	}
	return err
}

func noSuchProgram(program string) error {
	return step.Permanent(fmt.Errorf("there is no program %q; install it, or list it under files and "+
		"write ./NAME. Arguments go in a list, as in [python, script.py]", program))
}
