// Package spec reads a YAML spec: its templates, their settings, its sweep and its outputs. Every
// value keeps its file and line, for messages.
package spec

import (
	"io/fs"
	"slices"
	"strings"
)

// ResolvedFile is the output that holds the spec with every parameter written out.
const ResolvedFile = "pipeline.yaml"

// Spec is a pipeline, with all that it extends merged in.
type Spec struct {
	Name string
	// Templates are in the order written.
	Templates []*Template
	// Outputs are the files that --out receives.
	Outputs []Output
	// Overrides come after every template's own settings.
	Overrides []Override
	// Sweep holds the rounds of a sweep, if there is one.
	Sweep []*Round
	// Faults are those found in reading the spec. They are kept, so that planning can add its own
	// and report all at once.
	Faults error
	// Files are the spec's own file and those it extends.
	Files []string

	size Size // of those files and the overrides together
}

// Output copies one file of the artifact with a label.
type Output struct {
	Name  string
	Label string
	File  string
	At    Node
}

// Find returns the template with a label, or nil.
func (s *Spec) Find(label string) *Template {
	for _, t := range s.Templates {
		if t.Label.Text() == label {
			return t
		}
	}
	return nil
}

// Labels returns the templates' labels.
func (s *Spec) Labels() []string {
	labels := make([]string, len(s.Templates))
	for i, t := range s.Templates {
		labels[i] = t.Label.Text()
	}
	return labels
}

// The keys of a spec that other code has to name.
const (
	extendsKey = "extends"
	stepsKey   = "steps"
)

// specKeys reads a document by laying it over what the spec has so far.
var specKeys = keyTable[*Spec]{
	{
		name:   "name",
		schema: typed("string", "names the runs"),
		read:   func(s *Spec, f field) error { return f.decode(&s.Name, "") },
	},
	{
		name:   extendsKey,
		schema: typed("string", "a recipe or a path"),
		read:   func(*Spec, field) error { return nil }, // The loader has merged it in already.
	},
	{
		name:   stepsKey,
		schema: mappingOf(true), // Schema puts in the steps that the program has.
		read:   func(s *Spec, f field) error { return f.each(f.name, s.mergeTemplate) },
	},
	{
		name:   "outputs",
		schema: mappingOf(textOrNull),
		read:   func(s *Spec, f field) error { return f.each(f.name, s.mergeOutput) },
	},
	{
		name:   "sweep",
		schema: oneOrMore(roundKeys.schema()),
		read:   (*Spec).readSweep,
	},
}

// mergeOutput adds an output, replaces an inherited one or, with null, removes it.
func (s *Spec) mergeOutput(key, from Node) error {
	name := key.Text()
	s.Outputs = slices.DeleteFunc(s.Outputs, func(o Output) bool { return o.Name == name })
	if from.isNull() {
		return nil
	}
	isWithinFolder := fs.ValidPath(name) && name != "."
	if !isWithinFolder || name == ResolvedFile {
		return key.Errorf("an output cannot be named %s; use a path within the output folder, other than %s",
			key.describe(), ResolvedFile)
	}
	label, file, _ := strings.Cut(from.Text(), "/")
	if !fs.ValidPath(file) {
		return from.Errorf("an output must be STEP/FILE, such as sample/ensemble.xtc, not %s", from.describe())
	}
	s.Outputs = append(s.Outputs, Output{Name: name, Label: label, File: file, At: from})
	return nil
}
