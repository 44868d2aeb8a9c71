package spec

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// EveryLabel is the label by which an override sets every template whose step has the parameter.
const EveryLabel = "*"

// Override is a setting that is written outside its template, in a flag or a sweep.
type Override struct {
	Label Node
	Setting
}

// Target returns what the override sets, as STEP.PARAM.
func (o Override) Target() string {
	target := o.Label.Text()
	for _, part := range o.Path {
		target += "." + part.Text()
	}
	return target
}

// Set adds an override written as STEP.PARAM=VALUE, with the value in YAML. Paths in it are
// relative to the working folder.
func (s *Spec) Set(text string) error {
	from := flagSource("--set " + shorten(text))
	target, valueText, found := strings.Cut(text, "=")
	if !found {
		return step.BadInput("%s: write it as STEP.PARAM=VALUE, such as encoder.train_steps=1000", from.name)
	}
	value, err := parse([]byte(valueText), from)
	if err != nil { // A pattern such as *.xtc is not YAML, so it is taken as text.
		value = from.node(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: valueText})
	}
	if err := value.check(&s.size); err != nil {
		return err
	}
	return s.addOverride(target, value)
}

// Give adds an override that a command makes from its own arguments, which origin names.
func (s *Spec) Give(origin, target string, value any) error {
	encoded := &yaml.Node{}
	if err := encoded.Encode(value); err != nil {
		return err
	}
	return s.addOverride(target, flagSource(origin).node(encoded))
}

func (s *Spec) addOverride(target string, value Node) error {
	override, err := newOverride(value.scalarHere(target), value)
	if err != nil {
		return err
	}
	s.Overrides = append(s.Overrides, override)
	return nil
}

func newOverride(target, value Node) (Override, error) {
	label, path, err := splitTarget(target)
	if err != nil {
		return Override{}, err
	}
	return Override{Label: label, Setting: Setting{Path: path, Value: value}}, nil
}

// splitTarget splits STEP.PARAM at its dots. Every part has the target's place.
func splitTarget(target Node) (label Node, path []Node, err error) {
	if len(target.Text()) > maxTargetBytes {
		return Node{}, nil, target.Errorf("%s is longer than the limit of %d bytes for STEP.PARAM; shorten it",
			target.describe(), maxTargetBytes)
	}
	var parts []Node
	for part := range strings.SplitSeq(strings.TrimSpace(target.Text()), ".") {
		parts = append(parts, target.scalarHere(part))
	}
	if len(parts) < 2 {
		return Node{}, nil, target.Errorf(
			"%s does not name a parameter; write STEP.PARAM, such as encoder.latent", target.describe())
	}
	return parts[0], parts[1:], nil
}
