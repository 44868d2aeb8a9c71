package spec

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"
)

// DefaultRetries is how many more attempts a failed stage gets.
const DefaultRetries = 2

// InitFrom is the input from whose last checkpoint a training starts.
const InitFrom = "init_from"

// Template is a step under a label.
type Template struct {
	Label Node
	// Uses names the step.
	Uses Node
	// Artifact, if given, names a stored artifact that stands for the step.
	Artifact Node
	// Needs is by the input's name.
	Needs map[string]Link
	// Settings are in the order written, and later ones win.
	Settings []Setting
	// Queue is empty for the usual one.
	Queue string
	// Version is that of a step that only the queue's worker has.
	Version int
	Retries int
	// Timeout is 0 for none.
	Timeout time.Duration
}

// Link gives an input the artifact of the template with the label From.
type Link struct{ Input, From Node }

// Setting gives a value to a parameter, or to a part of one.
type Setting struct {
	// Path is the parameter's name, and then the keys that lead to the part.
	Path  []Node
	Value Node
}

// The keys of a template that the schema's rules have to name.
const (
	usesKey = "uses"
	withKey = "with"
)

// templateKey is one key of a template. Its write returns the key's value in a resolved spec, and
// whether the key appears there.
type templateKey struct {
	name   string
	schema object
	read   func(d *draft, f field) error
	write  func(t ResolvedTemplate) (any, bool)
}

// templateKeys is the one list of a template's keys. A resolved spec has them in this order.
var templateKeys = []templateKey{
	{
		name:   usesKey,
		schema: typed("string", "the step to run"),
		read:   (*draft).readUses,
		write:  func(t ResolvedTemplate) (any, bool) { return unlessZero(t.Uses) },
	},
	{
		name:   "artifact",
		schema: typed("string", "a stored artifact, by name or address, that stands for the step"),
		read:   (*draft).readArtifact,
		write:  func(t ResolvedTemplate) (any, bool) { return unlessZero(t.Artifact) },
	},
	{
		name:   InitFrom,
		schema: typed("string", "the label of a finished training to continue"),
		read:   (*draft).readInitFrom,
		write:  func(t ResolvedTemplate) (any, bool) { return unlessZero(t.Needs[InitFrom]) },
	},
	{
		name:   "needs",
		schema: mappingOf(textOrNull),
		read:   func(d *draft, f field) error { return f.each(f.name, d.setNeed) },
		write:  ResolvedTemplate.otherNeeds,
	},
	{
		name:   withKey,
		schema: object{"type": []string{"object", "null"}},
		read:   func(d *draft, f field) error { return f.each(f.name, d.addSetting) },
		write:  func(t ResolvedTemplate) (any, bool) { return forYAML(t.With), len(t.With) > 0 },
	},
	{
		name:   "queue",
		schema: typed("string", "cpu, gpu, or the queue of someone else's worker"),
		read:   (*draft).readQueue,
		write:  func(t ResolvedTemplate) (any, bool) { return unlessZero(t.Queue) },
	},
	{
		name:   "version",
		schema: typed("integer", "of a step that only that worker has"),
		read:   func(d *draft, f field) error { return f.decode(&d.Version, `min:"1"`) },
		write:  func(t ResolvedTemplate) (any, bool) { return unlessZero(t.Version) },
	},
	{
		name:   "retries",
		schema: typed("integer", "tries after the first"),
		read:   func(d *draft, f field) error { return f.decode(&d.Retries, `min:"0" max:"1000"`) },
		write:  func(t ResolvedTemplate) (any, bool) { return t.Retries, true },
	},
	{
		name:   "timeout",
		schema: typed("string", "the longest that one try may take, such as 30m"),
		read:   (*draft).readTimeout,
		write:  func(t ResolvedTemplate) (any, bool) { return t.Timeout.String(), t.Timeout > 0 },
	},
}

// templateTable returns templateKeys as the parser and the schema take them.
func templateTable() keyTable[*draft] {
	var table keyTable[*draft]
	for _, key := range templateKeys {
		table = append(table, fixedKey[*draft]{name: key.name, schema: key.schema, read: key.read})
	}
	return table
}

// mergeTemplate adds a template, changes an inherited one or, with null, removes it.
func (s *Spec) mergeTemplate(label, body Node) error {
	if err := checkName(label, "a step's label"); err != nil {
		return err
	}
	if inherited := s.Find(label.Text()); inherited != nil {
		isWrittenNull := body.isNull() && body.Text() != "" // A body left empty changes nothing.
		if isWrittenNull {
			s.remove(inherited)
			return nil
		}
		return s.readTemplate(inherited, body)
	}

	t := &Template{Label: label, Needs: map[string]Link{}, Version: 1, Retries: DefaultRetries}
	err := s.readTemplate(t, body)
	if t.Uses.Given() || t.Artifact.Given() {
		// It is added even if it is faulty, or those that need it would be reported too.
		s.Templates = append(s.Templates, t)
		return err
	}
	if err != nil {
		return err
	}
	if len(s.Templates) == 0 {
		return label.Errorf(
			"step %s does not say what it runs; add uses, or extend a recipe that has this step", label.Text())
	}
	return label.Errorf("there is no step %q to change, and a new one needs uses; %s",
		label.Text(), Suggest(label.Text(), s.Labels()))
}

// remove takes out a template and its outputs.
func (s *Spec) remove(t *Template) {
	s.Templates = slices.DeleteFunc(s.Templates, func(other *Template) bool { return other == t })
	s.Outputs = slices.DeleteFunc(s.Outputs, func(o Output) bool { return o.Label == t.Label.Text() })
}

// readTemplate lays what one document says about a template over it.
func (s *Spec) readTemplate(t *Template, body Node) error {
	d := &draft{Template: t}
	faults := templateTable().read(body, "step "+t.Label.Text(), d)
	if continued := s.Find(d.initFrom); continued != nil && !t.Uses.Given() {
		t.copyFrom(continued)
	}
	t.Settings = append(t.Settings, d.ownSettings...)
	return faults
}

// copyFrom makes a template that continues another's training, and names no step, a copy of it.
func (t *Template) copyFrom(continued *Template) {
	t.Uses = continued.Uses
	t.Settings = slices.Clone(continued.Settings)
	t.Queue = cmp.Or(t.Queue, continued.Queue)
	for name, link := range continued.Needs {
		if _, isOwn := t.Needs[name]; !isOwn {
			t.Needs[name] = link
		}
	}
}

// draft is a template while one document's keys are read into it. It holds back what must take
// effect after them all, whatever their order.
type draft struct {
	*Template
	ownSettings []Setting
	initFrom    string
}

func (d *draft) readUses(f field) error {
	if err := f.checkText(); err != nil {
		return err
	}
	if f.Text() != d.Uses.Text() {
		d.Settings = nil // The inherited ones were for another step.
	}
	d.Uses = f.Node
	d.Artifact = Node{}
	return nil
}

// readArtifact drops all that is inherited about computing the step.
func (d *draft) readArtifact(f field) error {
	d.Uses = Node{}
	d.Settings = nil
	d.Needs = map[string]Link{}
	return f.keepText(&d.Artifact)
}

func (d *draft) readInitFrom(f field) error {
	d.initFrom = f.Text()
	return d.setNeed(f.scalarHere(InitFrom), f.Node)
}

func (d *draft) setNeed(input, from Node) error {
	if from.isNull() {
		delete(d.Needs, input.Text())
		return nil
	}
	faults := errors.Join(checkName(input, "an input's name"), checkName(from, "a step's label"))
	if faults != nil {
		return faults
	}
	d.Needs[input.Text()] = Link{Input: input, From: from}
	return nil
}

func (d *draft) addSetting(name, value Node) error {
	d.ownSettings = append(d.ownSettings, Setting{Path: []Node{name}, Value: value})
	return nil
}

func (d *draft) readQueue(f field) error {
	d.Queue = f.Text()
	return checkName(f.Node, "a queue's name")
}

func (d *draft) readTimeout(f field) error {
	timeout, err := time.ParseDuration(f.Text())
	if err != nil || timeout <= 0 {
		return f.Errorf("timeout must be a time with its unit, such as 90s, 30m or 48h, not %s", f.describe())
	}
	d.Timeout = timeout
	return nil
}

// Labels and input names end up in metric names, folders and environment variables.
var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

func checkName(name Node, what string) error {
	if plainName.MatchString(name.Text()) {
		return nil
	}
	return name.Errorf(
		"%s cannot be %s; use up to 64 letters, digits, _ and -, starting with a letter", what, name.describe())
}
