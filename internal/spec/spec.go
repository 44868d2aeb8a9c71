// Package spec reads a YAML spec: its steps, their settings and its outputs, each with its place for messages.
package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// DefaultRetries is how often a failed stage is tried again.
const DefaultRetries = 2

// Spec is a pipeline, with all that it extends merged in.
type Spec struct {
	Name  string
	Steps []*Step // in the order written
	// Outputs are the files that --out receives.
	Outputs []Output
	// Overrides come after every step's own settings.
	Overrides []Override
	// Sweep holds the rounds of a sweep, if there is one.
	Sweep []*Round
	// Faults are those found in reading it. They are kept, so that planning can add its own and report all at once.
	Faults error
	// Files are the spec's own file and those it extends.
	Files []string

	size Size // of those files and the overrides together
}

// Step is one labelled use of a step.
type Step struct {
	Label    Node
	Uses     Node
	Needs    map[string]Link // by input name
	Settings []Setting       // later ones win
	Queue    string          // empty for the usual one
	Version  int             // of a step that only the queue's worker has
	// Artifact, if set, names a stored artifact that stands for the step.
	Artifact Node
	Retries  int
	Timeout  time.Duration // 0 for none
}

// Link gives an input the artifact of another step.
type Link struct{ Input, Step Node }

// Setting gives a value to a parameter, or to a part of one.
type Setting struct {
	Path  []Node
	Value Node
}

// Output copies one file of an artifact.
type Output struct {
	Name string
	Step string
	File string
	At   Node
}

// Find returns the step with a label, or nil.
func (s *Spec) Find(label string) *Step {
	if i := slices.IndexFunc(s.Steps, func(st *Step) bool { return st.Label.Text() == label }); i >= 0 {
		return s.Steps[i]
	}
	return nil
}

// Labels returns the steps' labels.
func (s *Spec) Labels() []string {
	labels := make([]string, len(s.Steps))
	for i, st := range s.Steps {
		labels[i] = st.Label.Text()
	}
	return labels
}

// Labels and input names end up in metric names, folders and environment variables.
var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

func checkName(n Node, what string) error {
	if !plainName.MatchString(n.Text()) {
		return n.Errorf("%s cannot be %s; use up to 64 letters, digits, _ and -, starting with a letter", what, n.describe())
	}
	return nil
}

// read converts a value to the type that target points to.
func read[T any](name string, target *T, tag reflect.StructTag) func(Node) error {
	return func(n Node) error {
		value, err := n.Value(name, step.Param{Type: reflect.TypeFor[T](), Tag: tag})
		if err == nil {
			*target = reflect.ValueOf(value).Convert(reflect.TypeFor[T]()).Interface().(T)
		}
		return err
	}
}

// merge lays a document over the spec.
func (s *Spec) merge(root Node) error {
	return root.fields("a spec", map[string]func(Node) error{
		"name":    read("name", &s.Name, ""),
		"extends": func(Node) error { return nil }, // already merged
		"steps":   func(n Node) error { return n.each("steps", s.mergeStep) },
		"sweep":   s.readSweep,
		"outputs": func(n Node) error { return n.each("outputs", s.mergeOutput) },
	})
}

func (s *Spec) mergeStep(label, body Node) error {
	if err := checkName(label, "a step's label"); err != nil {
		return err
	}
	st := s.Find(label.Text())
	if st != nil && body.isNull() && body.Text() != "" { // an explicit null, not a body left empty
		s.Steps = slices.DeleteFunc(s.Steps, func(other *Step) bool { return other == st })
		s.Outputs = slices.DeleteFunc(s.Outputs, func(o Output) bool { return o.Step == label.Text() })
		return nil
	}
	known, inherited := s.Labels(), st != nil
	if !inherited {
		st = &Step{Label: label, Needs: map[string]Link{}, Retries: DefaultRetries, Version: 1}
	}
	var settings []Setting
	var source *Step
	err := body.fields("step "+label.Text(), map[string]func(Node) error{
		"uses":     st.setUses,
		"needs":    func(n Node) error { return n.each("needs", st.setNeed) },
		"artifact": st.setArtifact,
		"init_from": func(n Node) error {
			source = s.Find(n.Text())
			key := *n.yaml
			key.Value = InitFrom
			return st.setNeed(Node{&key, n.from}, n)
		},
		"queue": func(n Node) error {
			st.Queue = n.Text()
			return checkName(n, "a queue's name")
		},
		"version": read("version", &st.Version, `min:"1"`),
		"retries": read("retries", &st.Retries, `min:"0" max:"1000"`),
		"timeout": st.setTimeout,
		"with": func(n Node) error {
			return n.each("with", func(key, value Node) error {
				settings = append(settings, Setting{[]Node{key}, value})
				return nil
			})
		},
	})
	if source != nil && !st.Uses.Given() {
		st.inherit(source)
	}
	st.Settings = append(st.Settings, settings...)
	switch {
	case inherited:
	case st.Uses.Given() || st.Artifact.Given():
		s.Steps = append(s.Steps, st)
	case err == nil && len(known) > 0:
		return label.Errorf("there is no step %q to change, and a new one needs uses; %s", label.Text(), Suggest(label.Text(), known))
	case err == nil:
		return label.Errorf("step %s does not say what it runs; add uses, or extend a recipe that has this step", label.Text())
	}
	return err
}

// InitFrom is the input from whose last checkpoint a training starts.
const InitFrom = "init_from"

// inherit makes a step that continues another a copy of it.
func (st *Step) inherit(source *Step) {
	st.Uses, st.Settings, st.Queue = source.Uses, slices.Clone(source.Settings), cmp.Or(st.Queue, source.Queue)
	for name, link := range source.Needs {
		if _, own := st.Needs[name]; !own {
			st.Needs[name] = link
		}
	}
}

func (st *Step) setArtifact(n Node) error {
	st.Artifact, st.Uses, st.Settings, st.Needs = n, Node{}, nil, map[string]Link{}
	return read("artifact", new(string), "")(n)
}

func (st *Step) setUses(n Node) error {
	var name string
	if err := read("uses", &name, "")(n); err != nil {
		return err
	}
	if st.Uses.Text() != name { // the inherited settings were another step's
		st.Settings = nil
	}
	st.Uses, st.Artifact = n, Node{}
	return nil
}

func (st *Step) setNeed(input, from Node) error {
	if from.isNull() {
		delete(st.Needs, input.Text())
		return nil
	}
	err := errors.Join(checkName(input, "an input's name"), checkName(from, "a step's label"))
	if err == nil {
		st.Needs[input.Text()] = Link{input, from}
	}
	return err
}

func (st *Step) setTimeout(n Node) (err error) {
	if st.Timeout, err = time.ParseDuration(n.Text()); err != nil || st.Timeout <= 0 {
		return n.Errorf("timeout must be a time with its unit, such as 90s, 30m or 48h, not %s", n.describe())
	}
	return nil
}

func (s *Spec) mergeOutput(name, from Node) error {
	s.Outputs = slices.DeleteFunc(s.Outputs, func(o Output) bool { return o.Name == name.Text() })
	if from.isNull() {
		return nil
	}
	label, file, _ := strings.Cut(from.Text(), "/")
	if !fs.ValidPath(name.Text()) || name.Text() == "." || path.Clean(name.Text()) == ResolvedFile {
		return name.Errorf("an output cannot be named %s; use a path within the output folder, other than %s", name.describe(), ResolvedFile)
	}
	if !fs.ValidPath(file) {
		return from.Errorf("an output must be STEP/FILE, such as sample/ensemble.xtc, not %s", from.describe())
	}
	s.Outputs = append(s.Outputs, Output{name.Text(), label, file, from})
	return nil
}

// ResolvedFile is the output that holds the spec with every parameter written out.
const ResolvedFile = "pipeline.yaml"
