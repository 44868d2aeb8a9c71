// Package execstep is the step that runs a command, so that a plugin can be written in any language.
package execstep

import (
	"context"
	"encoding/json"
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

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

func variable(name string) string { return notInVariable.ReplaceAllString(strings.ToUpper(name), "_") }

var secretName = regexp.MustCompile(`(?i)^(AWS|MINIO|TEMPORAL|LDFPG)_|SECRET|TOKEN|PASSW|CREDENTIAL|(^|_)KEY($|_)`)

// inheritedEnvironment leaves out the variables that hold credentials, and any that repeat one of ours.
func inheritedEnvironment() []string {
	var secrets []string
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "MINIO_SECRET_KEY", "MINIO_ROOT_PASSWORD", "TEMPORAL_API_KEY"} {
		if value := os.Getenv(name); len(value) >= 8 { // a shorter one turns up in paths by chance
			secrets = append(secrets, value)
		}
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return secretName.MatchString(name) || slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) })
	})
}

func environment(job *step.Job, p params, checkpoint string) ([]string, error) {
	// The user's own OMP_NUM_THREADS comes later, and wins.
	env := append([]string{fmt.Sprint("OMP_NUM_THREADS=", job.Cores)}, inheritedEnvironment()...)
	env = append(env, "LDFPG_OUT="+job.Out, "LDFPG_CHECKPOINT="+checkpoint, fmt.Sprint("LDFPG_CORES=", job.Cores), fmt.Sprint("LDFPG_SHARE=", job.Share()))
	for name, input := range job.Inputs {
		env = append(env, "LDFPG_IN_"+variable(name)+"="+input.Dir)
	}
	for name, value := range p.Params {
		text, plain := value.(string)
		if !plain {
			encoded, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			text = string(encoded)
		}
		env = append(env, "LDFPG_PARAM_"+variable(name)+"="+text)
	}
	return env, nil
}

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
	// A fork while the file is open for writing would make running it fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func run(ctx context.Context, job *step.Job, p params) error {
	dir, saved := filepath.Join(job.Work, "run"), &checkpointFolder{job: job, dir: filepath.Join(job.Work, "checkpoint")}
	err := errors.Join(os.Mkdir(dir, 0o777), saved.restore(ctx))
	for _, f := range p.Files {
		err = errors.Join(err, copyFile(f.Path, filepath.Join(dir, f.Name)))
	}
	if err != nil {
		return err
	}
	cmd, output := exec.Command(p.Command[0], p.Command[1:]...), &lastLine{}
	cmd.Dir, cmd.Stdout = dir, io.MultiWriter(job.Output, output)
	if cmd.Env, err = environment(job, p, saved.dir); err != nil {
		return err
	}
	stopSaving := saved.keepSaving(ctx, p.CheckpointSeconds)
	err = runGroup(ctx, cmd)
	saveErr := stopSaving()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && ctx.Err() == nil {
		return errors.Join(fmt.Errorf("%s ended with %w%s", p.Command[0], exit, output), saveErr)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return step.Permanent(fmt.Errorf("there is no program %q; install it, or list it under files and write ./NAME. Arguments go in a list, as in [python, script.py]", p.Command[0]))
	}
	return errors.Join(err, saveErr)
}

// lastLine remembers how some output ended.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-400):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(l.tail), ""))
	if text == "" {
		return ""
	}
	return ": " + text[strings.LastIndexByte(text, '\n')+1:]
}
