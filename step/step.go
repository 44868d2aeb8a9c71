// Package step is the plugin API. A step is a name, typed parameters, named inputs and a function;
// the built-in steps use nothing else.
//
// Parameters are a struct whose fields carry these tags:
//
//	json:"name"        the name in specs
//	doc:"…"            one line for people
//	required:"true"    it has no default
//	min, max           inclusive bounds of a number; above and below are the exclusive ones
//	oneof:"a b"        the values that a string may have
//	replaces:"other"   setting it clears the other parameter, so that the one set last counts
//	key:"-"            it cannot change the result, and stays out of the stage's key
//	param:"-"          the field is not a parameter
//
// Embedded structs add their fields. Two methods, if the struct has them, refuse a stage while planning:
//
//	Check() error                                   for parameters that do not go together
//	CheckInputs(map[string]*step.Planned) error     for inputs that do not suit them, or each other
package step

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Input is an artifact that a step reads.
type Input struct {
	Name string `json:"name"`
	// Kind is what the step before must make, such as "frames". Empty accepts any.
	Kind     string `json:"kind,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

// Info describes a step.
type Info struct {
	Name string
	Doc  string
	// Version is part of every key. Raise it when the same inputs would give another result.
	Version int
	Inputs  []Input
	// MoreInputs lets a spec add inputs under names of its own.
	MoreInputs bool
	// Makes lists the kinds that the artifact can serve as. With none it is taken for any.
	Makes []string
	// Accelerated steps run on the worker's device; all others on the CPU.
	Accelerated bool
}

// Step is a defined step.
type Step struct {
	Info
	// Params describes the parameters, in the order of the struct.
	Params   []Param
	defaults json.RawMessage
	decode   func(params []byte) (any, error)
	run      func(ctx context.Context, job *Job, params any) error
}

// Define returns a step with the given default parameters.
//
// run fills job.Out. It may be called again after a failure or a crash, with an empty folder, and should
// return soon after ctx ends. Its errors are retried unless they come from [BadInput] or [Permanent].
func Define[P any](info Info, defaults P, run func(ctx context.Context, job *Job, params P) error) *Step {
	text, err := json.Marshal(defaults)
	if err != nil {
		panic(fmt.Sprintf("step %s: its parameters are not JSON: %v", info.Name, err))
	}
	return &Step{
		Info: info, Params: ParamsOf(reflect.TypeFor[P]()), defaults: text,
		decode: func(params []byte) (any, error) {
			var p P
			return &p, json.Unmarshal(params, &p)
		},
		run: func(ctx context.Context, job *Job, params any) error { return run(ctx, job, *params.(*P)) },
	}
}

// Defaults returns the default parameters as a JSON object.
func (s *Step) Defaults() json.RawMessage { return s.defaults }

// Resolve checks a whole set of parameters, and returns them in their one canonical form.
func (s *Step) Resolve(params []byte) (json.RawMessage, error) {
	p, err := s.decode(params)
	if err != nil {
		return nil, err
	}
	if checked, ok := p.(interface{ Check() error }); ok {
		if err := checked.Check(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(p)
}

// Planned is a stage as the stages after it see it while planning.
type Planned struct {
	Label  string
	Step   string
	Key    string // equal keys mean equal artifacts
	Params json.RawMessage
	Inputs map[string]*Planned
}

// CheckInputs refuses inputs that do not suit resolved parameters.
func (s *Step) CheckInputs(params []byte, inputs map[string]*Planned) error {
	p, err := s.decode(params)
	if checked, ok := p.(interface {
		CheckInputs(map[string]*Planned) error
	}); ok && err == nil {
		return checked.CheckInputs(inputs)
	}
	return err
}

// Run runs the step with resolved parameters.
func (s *Step) Run(ctx context.Context, job *Job, params []byte) error {
	p, err := s.decode(params)
	if err != nil {
		return Permanent(err)
	}
	return s.run(ctx, job, p)
}

// Registry holds steps by name.
type Registry map[string]*Step

// NewRegistry refuses two steps of one name.
func NewRegistry(steps ...*Step) (Registry, error) {
	r := Registry{}
	for _, s := range steps {
		if r[s.Name] != nil {
			return nil, fmt.Errorf("two steps are named %q; rename one", s.Name)
		}
		r[s.Name] = s
	}
	return r, nil
}

// Names returns the steps' names in order.
func (r Registry) Names() []string { return slices.Sorted(maps.Keys(r)) }
