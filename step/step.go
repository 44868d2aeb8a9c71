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
//	key:"names"        the names of its files are part of the key, besides their content
//	param:"-"          the field is not a parameter
//
// Embedded structs add their fields. Two methods, if the struct has them, refuse a stage while planning:
//
//	Check() error                                   for parameters that do not go together
//	CheckInputs(map[string]*step.Planned) error     for inputs that do not suit them, or each other
package step

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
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
	// Resumable steps save checkpoints and honour [Host.Share], so a sweep can stop them early and
	// init_from can continue them.
	Resumable bool
	// RunsCommands marks a step that runs what the spec says. A team's worker takes it only if told to.
	RunsCommands bool
	// ReadsInPlace is the step's promise never to write to its inputs. It is then given the store's own
	// folders. Any other step is given copies.
	ReadsInPlace bool
	// Provides holds values that other code of the program needs in order to use the step's artifacts.
	// A step that trains a part of a model lists that model.Part here.
	Provides []any `json:"-"`
}

// Step is a defined step.
type Step struct {
	Info
	// Params describes the parameters, in the order of the struct.
	Params []Param

	defaults json.RawMessage
	// These two know the type of the parameters, and pass them as a pointer.
	newParams func() any
	run       func(ctx context.Context, job *Job, params any) error
}

// The methods that a struct of parameters may have.
type (
	paramsChecker interface{ Check() error }
	inputsChecker interface {
		CheckInputs(inputs map[string]*Planned) error
	}
)

// Define returns a step with the given default parameters. It panics if they are no struct that
// JSON can hold.
//
// run fills job.Out. It may be called again after a failure or a crash, with an empty folder, and
// should return soon after ctx ends. Its errors are retried unless they come from [BadInput] or
// [Permanent].
func Define[P any](info Info, defaults P, run func(ctx context.Context, job *Job, params P) error) *Step {
	params := ParamsOf(reflect.TypeFor[P]())
	encoded, err := encodeDefaults(defaults, params)
	if err != nil {
		panic(fmt.Sprintf("step %s: its parameters are not JSON: %v", info.Name, err))
	}
	return &Step{
		Info:      info,
		Params:    params,
		defaults:  encoded,
		newParams: func() any { return new(P) },
		run: func(ctx context.Context, job *Job, params any) error {
			return run(ctx, job, *params.(*P))
		},
	}
}

// encodeDefaults returns a struct as a JSON object, without the fields that are no parameters.
func encodeDefaults(defaults any, params []Param) ([]byte, error) {
	text, err := json.Marshal(defaults)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool {
		return FindParam(params, name) == nil
	})
	return json.Marshal(fields)
}

// Defaults returns the default parameters as a JSON object.
func (s *Step) Defaults() json.RawMessage { return s.defaults }

// Default returns one of them, or nil if it has none.
func (s *Step) Default(name string) json.RawMessage {
	param := FindParam(s.Params, name)
	if param == nil || param.Required() {
		return nil
	}
	var all map[string]json.RawMessage
	if err := json.Unmarshal(s.defaults, &all); err != nil {
		return nil
	}
	if string(all[name]) == "null" {
		return nil
	}
	return all[name]
}

// decode returns a pointer to checked parameters. It lays the given ones over the defaults, because
// a plan that was made without this step at hand lacks those.
func (s *Step) decode(given []byte) (any, error) {
	params := s.newParams()
	for _, layer := range [][]byte{s.defaults, given} {
		decoder := json.NewDecoder(bytes.NewReader(layer))
		decoder.UseNumber()
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(params); err != nil {
			return nil, BadInput("the parameters of %s: %w", s.Name, err)
		}
	}
	if checker, ok := params.(paramsChecker); ok {
		if err := checker.Check(); err != nil {
			return nil, BadInput("%w", err)
		}
	}
	return params, nil
}

// Planned is a stage as the stages after it see it while planning.
type Planned struct {
	Label  string
	Step   string
	Key    string // equal keys mean equal artifacts
	Params json.RawMessage
	Inputs map[string]*Planned
}

// Check refuses parameters that do not suit each other or the inputs.
func (s *Step) Check(params []byte, inputs map[string]*Planned) error {
	decoded, err := s.decode(params)
	if err != nil {
		return err
	}
	if checker, ok := decoded.(inputsChecker); ok {
		return checker.CheckInputs(inputs)
	}
	return nil
}

// Run runs the step with resolved parameters.
func (s *Step) Run(ctx context.Context, job *Job, params []byte) error {
	decoded, err := s.decode(params)
	if err != nil {
		return err
	}
	return s.run(ctx, job, decoded)
}
