package spec

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// Override is a setting for the step with a label or, if that is "*", for every step that has the parameter.
type Override struct {
	Step Node
	Setting
}

// Target returns what the override sets, as STEP.PARAM.
func (o Override) Target() string {
	target := o.Step.Text()
	for _, part := range o.Path {
		target += "." + part.Text()
	}
	return target
}

// Set adds an override written as STEP.PARAM=VALUE, with the value in YAML. Paths in it are relative to the working folder.
func (s *Spec) Set(text string) error {
	from := &source{name: "--set " + shorten(text), dir: "."}
	target, value, found := strings.Cut(text, "=")
	if !found {
		return step.BadInput("%s: write it as STEP.PARAM=VALUE, such as encoder.train_steps=1000", from.name)
	}
	root, err := parse([]byte(value), from)
	if err != nil { // a pattern such as *.xtc is not YAML
		root = Node{&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}, from}
	}
	if err := root.check(&s.size); err != nil {
		return err
	}
	o, err := newOverride(Node{&yaml.Node{Kind: yaml.ScalarNode, Value: target}, from}, root)
	if err == nil {
		s.Overrides = append(s.Overrides, o)
	}
	return err
}

// Give adds an override that a command makes from its own arguments, which origin names.
func (s *Spec) Give(origin, target string, value any) error {
	from, y := &source{name: origin, dir: "."}, &yaml.Node{}
	if err := y.Encode(value); err != nil {
		return err
	}
	o, err := newOverride(Node{&yaml.Node{Kind: yaml.ScalarNode, Value: target}, from}, Node{y, from})
	s.Overrides = append(s.Overrides, o)
	return err
}

// newOverride splits a target written as STEP.PARAM.
func newOverride(target, value Node) (Override, error) {
	if len(target.Text()) > longestTarget {
		return Override{}, target.Errorf("%s is longer than the limit of %d bytes for STEP.PARAM; shorten it",
			target.describe(), longestTarget)
	}
	var parts []Node
	for part := range strings.SplitSeq(strings.TrimSpace(target.Text()), ".") {
		y := *target.yaml
		y.Value = part
		parts = append(parts, Node{&y, target.from})
	}
	if len(parts) < 2 {
		return Override{}, target.Errorf("%s does not name a parameter; write STEP.PARAM, such as encoder.latent", target.describe())
	}
	return Override{Step: parts[0], Setting: Setting{parts[1:], value}}, nil
}
