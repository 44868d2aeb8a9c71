package steps

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/compile"
	"github.com/ldfpg/ldfpg/internal/execstep"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

// TestMain keeps to one core. The CPU backend divides a product among the cores that are free, and some of its
// kernels then round differently.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	m.Run()
}

// worker runs the stages of a real plan one after another, with no Temporal and no store.
type worker struct {
	t       *testing.T
	steps   step.Registry
	graph   *plan.Graph
	seconds float64 // that each stage is said to have taken
	made    map[string]step.Artifact
}

// host keeps checkpoints in memory. It is always the CPU, as only that repeats itself.
type host struct{ *MemoryHost }

func (host) Device() string        { return "cpu" }
func (host) Progress(float64, int) {}

// newWorker plans a spec, with settings as --set takes them.
func newWorker(t *testing.T, path string, settings ...string) *worker {
	steps := Must(step.NewRegistry(append(All(), execstep.Step)...))(t)
	s := Must(spec.Load(path, pipelines.Recipes))(t)
	for _, setting := range settings {
		OK(t, s.Set(setting))
	}
	p := Must(compile.Build(context.Background(), s, compile.Options{Steps: steps}))(t)
	return &worker{t: t, steps: steps, graph: p.Graph(), seconds: 1, made: map[string]step.Artifact{}}
}

func (w *worker) stage(label string) *plan.Stage { return w.graph.Stage(plan.Position{Label: label}) }

// job returns a fresh attempt at a stage, and computes its inputs for that.
func (w *worker) job(label string) *step.Job {
	job := &step.Job{
		Host:   host{&MemoryHost{}},
		Inputs: map[string]step.Artifact{},
		Out:    w.t.TempDir(),
		Work:   w.t.TempDir(),
		Log:    slog.New(slog.DiscardHandler),
		Output: io.Discard,
		Cores:  1,
	}
	needs := w.stage(label).Needs
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		job.Inputs[name] = w.artifact(needs[name])
	}
	job.Lineage = w.lineage(nil, inputAddresses(job))
	return job
}

func inputAddresses(job *step.Job) map[string]string {
	addresses := map[string]string{}
	for name, input := range job.Inputs {
		addresses[name] = input.Address
	}
	return addresses
}

// attempt gives a job to a stage's step.
func (w *worker) attempt(label string, job *step.Job) error {
	stage := w.stage(label)
	params := stage.Encode(func(f step.File) any { return f })
	return w.steps[stage.Step].Run(w.t.Context(), job, params)
}

// artifact computes a stage and its inputs, each once. Its key serves as its address.
func (w *worker) artifact(label string) step.Artifact {
	stage := w.stage(label)
	if made, ok := w.made[stage.Key]; ok {
		return made
	}
	job := w.job(label)
	if err := w.attempt(label, job); err != nil {
		w.t.Fatalf("%s: %v", label, err)
	}
	made := step.Artifact{
		Dir:     job.Out,
		Step:    stage.Step,
		Version: stage.Version,
		Address: stage.Key,
		Needs:   inputAddresses(job),
		Device:  "cpu",
		Seconds: w.seconds,
		Program: "test",
		Metrics: map[string]float64{},
	}
	made.Params = stage.Encode(func(f step.File) any {
		f.Path = ""
		made.Sources = append(made.Sources, f)
		return f
	})
	if _, err := os.Stat(made.Path(step.MetricsFile)); err == nil {
		OK(w.t, readJSON(made.Path(step.MetricsFile), &made.Metrics))
	}
	maps.Copy(made.Metrics, job.Measurements)
	w.made[stage.Key] = made
	return made
}

// lineage adds to a list the artifacts behind some inputs, each after its own.
func (w *worker) lineage(list []step.Artifact, needs map[string]string) []step.Artifact {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		input := w.made[needs[name]]
		if !slices.ContainsFunc(list, func(a step.Artifact) bool { return a.Address == input.Address }) {
			input.Dir = ""
			list = append(w.lineage(list, input.Needs), input)
		}
	}
	return list
}

// files returns the content of the files under a folder, by name.
func files(t *testing.T, dir string) map[string][]byte {
	all := map[string][]byte{}
	OK(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			name := Must(filepath.Rel(dir, path))(t)
			all[name] = Read(t, path)
		}
		return err
	}))
	return all
}
