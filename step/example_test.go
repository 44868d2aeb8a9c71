package step_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/ldfpg/ldfpg/step"
)

// A step is a function and a struct of parameters. A test can run it on a job of its own making.
func ExampleDefine() {
	type params struct {
		Nanoseconds float64 `json:"nanoseconds" above:"0" doc:"the time between two frames"`
	}
	info := step.Info{
		Name:    "duration",
		Doc:     "Reports how long the MD is.",
		Version: 1,
		Inputs:  []step.Input{{Name: "frames", Kind: "frames"}},
	}
	run := func(_ context.Context, job *step.Job, p params) error {
		frames := job.Inputs["frames"].Metrics["frames"]
		return job.SetMetrics(map[string]float64{"nanoseconds": frames * p.Nanoseconds})
	}
	duration := step.Define(info, params{Nanoseconds: 0.1}, run)
	fmt.Printf("defaults: %s\n", duration.Defaults())

	out, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(out)
	frames := step.Artifact{Metrics: map[string]float64{"frames": 2000}}
	job := &step.Job{Out: out, Inputs: map[string]step.Artifact{"frames": frames}}
	if err := duration.Run(context.Background(), job, []byte(`{"nanoseconds": 0.25}`)); err != nil {
		panic(err)
	}
	metrics, err := os.ReadFile(job.Path(step.MetricsFile))
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s", metrics)
	// Output:
	// defaults: {"nanoseconds":0.1}
	// {
	//   "nanoseconds": 500
	// }
}

type shellParams struct {
	Inner float64 `json:"inner"`
	Outer float64 `json:"outer"`
}

func (p shellParams) Check() error {
	if p.Inner >= p.Outer {
		return errors.New("inner must be below outer")
	}
	return nil
}

// Parameters with a method Check are refused while planning, before any stage runs.
func ExampleStep_Check() {
	run := func(context.Context, *step.Job, shellParams) error { return nil }
	shell := step.Define(step.Info{Name: "shell", Version: 1}, shellParams{Inner: 3, Outer: 5}, run)

	fmt.Println(shell.Check([]byte(`{"inner": 4}`), nil))
	fmt.Println(shell.Check([]byte(`{"inner": 6}`), nil))
	// Output:
	// <nil>
	// inner must be below outer
}

func ExampleParamsOf() {
	type params struct {
		Ligand  step.File `json:"ligand" required:"true"`
		Poses   int       `json:"poses" min:"1"`
		Verbose bool      `json:"verbose" key:"-"`
	}
	all := step.ParamsOf(reflect.TypeFor[params]())
	for _, p := range all {
		fmt.Printf("%s: required %t, in the key %t\n", p.Name, p.Required(), p.Keyed())
	}
	fmt.Println("poses", step.FindParam(all, "poses").CheckBounds(0))
	// Output:
	// ligand: required true, in the key true
	// poses: required false, in the key true
	// verbose: required false, in the key false
	// poses must be at least 1
}

// Bad input stays bad input when it is wrapped, and is never retried.
func ExampleBadInput() {
	err := step.BadInput("the protein has no chain %s; choose A or B", "C")
	err = fmt.Errorf("docking: %w", err)

	fmt.Println(err)
	fmt.Println(step.IsBadInput(err), step.IsPermanent(err))
	// Output:
	// docking: the protein has no chain C; choose A or B
	// true true
}

func ExampleRawPath() {
	for _, path := range []step.RawPath{"café.pdb", "caf\xe9.pdb"} {
		fmt.Printf("%q\n", path.Escaped())
	}
	// Output:
	// "café.pdb"
	// "caf\x00e9.pdb"
}
