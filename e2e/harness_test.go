package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/cli"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

const asProgram = "LDFPG_TEST_AS_PROGRAM"

// TestMain lets the test binary stand in for ldfpg, with plugins added as any author would add them.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		cli.Main(probe, pacedEncoder, clockedDDPM())
	}
	os.Exit(m.Run())
}

type probeParams struct {
	Value float64   `json:"value"`
	Fail  int       `json:"fail" doc:"attempts that fail"`
	Panic bool      `json:"panic"`
	Gate  string    `json:"gate" doc:"a file to wait for"`
	Tally string    `json:"tally" key:"-" doc:"a file that gets a line for each attempt"`
	Reads step.File `json:"reads"`
}

// probe adds its value to those of its inputs, and misbehaves on request.
var probe = step.Define(step.Info{Name: "probe", Version: 1, MoreInputs: true}, probeParams{},
	func(ctx context.Context, job *step.Job, p probeParams) error {
		if p.Tally != "" {
			file, err := os.OpenFile(p.Tally, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
			if err != nil {
				return err
			}
			fmt.Fprintln(file, p.Value)
			file.Close()
			if lines(p.Tally) <= p.Fail {
				return errors.New("a passing fault")
			}
		}
		if p.Panic {
			panic("a bug in a plugin")
		}
		for p.Gate != "" && !exists(p.Gate) {
			if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		for _, input := range job.Inputs {
			p.Value += input.Metrics["sum"]
		}
		return job.SetMetrics(map[string]float64{"sum": p.Value})
	})

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func lines(path string) int {
	text, _ := os.ReadFile(path)
	return bytes.Count(text, []byte("\n"))
}

// desk is a folder in which a user runs commands.
type desk struct {
	testing.TB
	dir     string
	env     []string
	program string // if not the test binary
}

func newDesk(t testing.TB) *desk { return &desk{TB: t, dir: t.TempDir()} }

func (d *desk) path(name ...string) string { return filepath.Join(d.dir, filepath.Join(name...)) }

func (d *desk) write(name, content string) string { return Write(d, d.dir, name, content) }

func (d *desk) glob(pattern string) []string { return Must(filepath.Glob(d.path(pattern)))(d) }

// digests returns the digest of every file under a folder.
func (d *desk) digests(folder string) map[string]string {
	all := map[string]string{}
	OK(d, filepath.WalkDir(d.path(folder), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path], _, err = store.DigestFile(path)
		}
		return err
	}))
	return all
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

type process struct {
	*desk
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

func (d *desk) start(args ...string) *process {
	d.Helper()
	p := &process{desk: d, cmd: exec.Command(cmp.Or(d.program, Must(os.Executable())(d)), args...), done: make(chan struct{})}
	own := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "LDFPG_") || strings.HasPrefix(v, "TEMPORAL_") || strings.HasPrefix(v, "AWS_")
	})
	p.cmd.Dir, p.cmd.Env = d.dir, slices.Concat(own, d.env, []string{asProgram + "=1"})
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	OK(d, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit status is read from ProcessState
		close(p.done)
	}()
	d.Cleanup(p.kill)
	return p
}

// run runs a command to its end, which must have the given exit status.
func (d *desk) run(status int, args ...string) *process {
	d.Helper()
	return d.start(args...).wait(status)
}

func (p *process) wait(status int) *process {
	p.Helper()
	<-p.done
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.Fatalf("%v: exit status %d, want %d\n%s%s", p.cmd.Args[1:], got, status, p.stdout.String()[:min(2000, len(p.stdout.String()))], &p.stderr)
	}
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) signal(s syscall.Signal) {
	p.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.Fatalf("%v: %v\n%s", p.cmd.Args[1:], err, &p.stderr)
	}
}

// until waits for something to happen while the process runs.
func (p *process) until(what string, happened func() bool) {
	p.Helper()
	for limit := time.After(2 * time.Minute); !happened(); {
		select {
		case <-p.done:
			if !happened() {
				p.Fatalf("the command ended before %s\n%s", what, &p.stderr)
			}
		case <-limit:
			p.Fatalf("gave up waiting for %s\n%s", what, &p.stderr)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (p *process) untilItSays(text string) {
	p.Helper()
	p.until("it said "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (p *process) decode(into any) {
	p.Helper()
	OK(p, json.Unmarshal([]byte(p.stdout.String()), into))
}

// peakMiB returns the most resident memory that an ended process had, on Linux.
func (p *process) peakMiB() float64 {
	return float64(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

type trial struct {
	Params  map[string]any
	Rank    int
	Share   float64
	Error   string
	State   string
	Metrics map[string]float64
	Stages  []struct {
		Label, State, Folder, Error string
		Seconds                     float64
	}
}

func (p *process) trials() []trial {
	p.Helper()
	var result struct{ Trials []trial }
	p.decode(&result)
	return result.Trials
}

func (t trial) states() map[string]string {
	states := map[string]string{}
	for _, s := range t.Stages {
		states[s.Label] = s.State
	}
	return states
}

func (t trial) folder(label string) string {
	for _, s := range t.Stages {
		if s.Label == label {
			return s.Folder
		}
	}
	return ""
}

// dataset returns the topology and then the runs of a protein in the outside data.
func dataset(t testing.TB, name string) []string {
	return append([]string{Shared(t, "data/"+name+"/topology.pdb")}, Must(filepath.Glob(Shared(t, "data/"+name+"/*.xtc")))(t)...)
}

// judge returns the independent scorer's figures for the ensemble that a fit left in a folder.
func judge(t testing.TB, files []string, out string) (figures map[string]float64) {
	args := slices.Concat([]string{Shared(t, "judge/judge.py"), "--top", files[0], "--ref"}, files[1:],
		[]string{"--gen", filepath.Join(out, "ensemble.xtc"), "--gen-top", filepath.Join(out, "topology.pdb")})
	OK(t, json.Unmarshal(Python(t, args...), &figures))
	return figures
}

func with(base []string, more ...string) []string { return slices.Concat(base, more) }

type status struct {
	ID, State      string
	Trials, Stages map[string]int
	Running        []struct{ Name string }
	Unserved       []string `json:"unserved_queues"`
}

func (d *desk) status(run string) (s status) {
	d.Helper()
	d.run(0, "status", run, "--json").decode(&s)
	return s
}

// until is process.until for something that no one process brings about.
func (d *desk) until(what string, happened func() bool) {
	d.Helper()
	(&process{desk: d}).until(what, happened)
}

func exampleFrames(t testing.TB) []string {
	topology, trajectory := Example(t)
	return sets("frames.topology="+topology, "frames.trajectories="+trajectory)
}
