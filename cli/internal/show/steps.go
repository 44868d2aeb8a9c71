package show

import (
	"encoding/json"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// Step is what the command steps prints of one step.
type Step struct {
	Name    string       `json:"name"`
	Doc     string       `json:"doc"`
	Version int          `json:"version"`
	Inputs  []step.Input `json:"inputs"`
	Params  []param      `json:"params"`
}

type param struct {
	Name     string          `json:"name"`
	Default  json.RawMessage `json:"default,omitempty"`
	Required bool            `json:"required,omitempty"`
	Choices  []string        `json:"choices,omitempty"`
	Doc      string          `json:"doc"`
}

// NewStep describes a step.
func NewStep(s *step.Step) Step {
	shown := Step{
		Name:    s.Name,
		Doc:     s.Doc,
		Version: s.Version,
		Inputs:  append([]step.Input{}, s.Inputs...),
		Params:  []param{},
	}
	for _, p := range s.Params {
		shown.Params = append(shown.Params, param{
			Name:     p.Name,
			Default:  s.Default(p.Name),
			Required: p.Required(),
			Choices:  p.Choices(),
			Doc:      p.Tag.Get("doc"),
		})
	}
	return shown
}

// Steps shows each step with its inputs and parameters.
func (t *Table) Steps(steps []Step) {
	for _, s := range steps {
		t.Row(s.Name + ": " + s.Doc)
		for _, input := range s.Inputs {
			remark := ""
			if input.Optional {
				remark = "(optional)"
			}
			t.Row("  needs "+input.Name, remark, input.Kind)
		}
		for _, p := range s.Params {
			t.param(p)
		}
		t.Row()
	}
}

func (t *Table) param(p param) {
	value := strings.Trim(string(p.Default), `"`)
	if p.Required {
		value = "(required)"
	}
	doc := p.Doc
	if len(p.Choices) > 0 {
		doc += " [" + strings.Join(p.Choices, ", ") + "]"
	}
	t.Row("  "+p.Name, value, doc)
}
