// Package execstep is the step that runs a command, so that a plugin can be written in any language.
package execstep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ldfpg/ldfpg/step"
)

type params struct {
	Command           []string       `json:"command" required:"true" doc:"the program and its arguments; no shell unless it names one"`
	Files             []step.File    `json:"files" key:"names" doc:"copied into the working folder, and part of the key"`
	Params            map[string]any `json:"params" doc:"passed as $LDFPG_PARAM_<NAME>"`
	Secrets           []string       `json:"secrets,omitempty" doc:"names of the credentials to pass to it"`
	CheckpointSeconds float64        `json:"checkpoint_seconds" above:"0" key:"-" doc:"longest time before a change in $LDFPG_CHECKPOINT is stored"`
}

// Step runs a command.
var Step = step.Define(step.Info{
	Name: "exec", Version: 1, MoreInputs: true, Resumable: true, RunsCommands: true,
	Doc: "Runs a command. It reads the folders $LDFPG_IN_<NAME>, and writes to $LDFPG_OUT.",
}, params{CheckpointSeconds: 60}, run)

func (p params) Check() error {
	if len(p.Command) == 0 || p.Command[0] == "" {
		return errors.New("command is empty; write it as a list, such as [python, script.py]")
	}
	names := map[string]string{}
	for _, f := range p.Files {
		if !filepath.IsLocal(f.Name) {
			return fmt.Errorf("the file name %q leads out of the working folder", f.Name)
		}
		if other, taken := names[f.Name]; taken && other != f.SHA256 {
			return fmt.Errorf("two files would be %s in the working folder; rename one", f.Name)
		}
		names[f.Name] = f.SHA256
	}
	for i, name := range p.Secrets {
		// The entry is not shown, as it may be the secret itself.
		if !variableName.MatchString(name) || len(credentialsIn(name)) > 0 {
			return fmt.Errorf("entry %d of secrets is not a variable's name; list only names, as in [HF_TOKEN]", i+1)
		}
	}
	return distinctVariables("params", maps.Keys(p.Params))
}

func (params) CheckInputs(inputs map[string]*step.Planned) error {
	return distinctVariables("inputs", maps.Keys(inputs))
}

func distinctVariables(what string, names iter.Seq[string]) error {
	seen := map[string]string{}
	for _, name := range slices.Sorted(names) {
		if other, taken := seen[variable(name)]; taken {
			return fmt.Errorf("the %s %q and %q would be the same environment variable; rename one", what, other, name)
		}
		seen[variable(name)] = name
	}
	return nil
}

var (
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notInVariable = regexp.MustCompile(`[^A-Z0-9]`)
)

func variable(name string) string { return notInVariable.ReplaceAllString(strings.ToUpper(name), "_") }

// copyFile makes each copy executable: a file's mode is no part of the key, and so must not matter.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return writeFile(to, os.O_TRUNC, source)
}

// writeFile makes an executable file. The flag says what to do if it is there already.
func writeFile(path string, flag int, content io.Reader) error {
	// A fork while the file is open for writing would make running it fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

func run(ctx context.Context, job *step.Job, p params) error {
	inherited, err := inherit(os.Environ(), p.Secrets)
	if err != nil {
		return err
	}
	dir, saved := filepath.Join(job.Work, "run"), &checkpointFolder{job: job, dir: filepath.Join(job.Work, "checkpoint")}
	err = errors.Join(os.Mkdir(dir, 0o777), saved.restore(ctx))
	for _, f := range p.Files {
		err = errors.Join(err, copyFile(f.Path, filepath.Join(dir, f.Name)))
	}
	if err != nil {
		return err
	}
	end := &ending{}
	output := newMasker(io.MultiWriter(job.Output, end), inherited.masked)
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Stdout = dir, output
	if cmd.Env, err = environment(job, p, inherited.passed, saved.dir); err != nil {
		return err
	}
	stopSaving := saved.keepSaving(ctx, p.CheckpointSeconds)
	err = runGroup(ctx, cmd)
	_ = output.Close() // a log that cannot be written is no fault of the command
	saveErr := stopSaving()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && ctx.Err() == nil {
		inherited.explain(job)
		failure := fmt.Errorf("%s ended with %w%s", p.Command[0], exit, end.lastLine())
		if name := end.missingFile(dir); name != "" {
			const hint = "the command's folder starts empty, so if %s is yours, list it under files"
			failure = fmt.Errorf("%w; "+hint, failure, name)
		}
		return errors.Join(failure, saveErr)
	}
	if errors.Is(err, context.DeadlineExceeded) { // it may have been waiting for a password
		inherited.explain(job)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return step.Permanent(fmt.Errorf("there is no program %q; install it, or list it under files and write ./NAME. Arguments go in a list, as in [python, script.py]", p.Command[0]))
	}
	return errors.Join(err, saveErr)
}
