package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

type stepDescription struct {
	Name    string             `json:"name"`
	Doc     string             `json:"doc"`
	Version int                `json:"version"`
	Inputs  []step.Input       `json:"inputs"`
	Params  []paramDescription `json:"params"`
}

type paramDescription struct {
	Name     string          `json:"name"`
	Default  json.RawMessage `json:"default,omitempty"`
	Required bool            `json:"required,omitempty"`
	Choices  []string        `json:"choices,omitempty"`
	Doc      string          `json:"doc"`
}

func (a *app) stepsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "steps [STEP...]", Short: "List the steps, with their inputs, parameters and defaults", Example: "  ldfpg steps ddpm exec",
		RunE: func(_ *cobra.Command, wanted []string) error {
			if len(wanted) == 0 {
				wanted = a.steps.Names()
			}
			var all []stepDescription
			for _, name := range wanted {
				s := a.steps[name]
				if s == nil {
					return a.noSuchStep(name)
				}
				d := stepDescription{s.Name, s.Doc, s.Version, append([]step.Input{}, s.Inputs...), []paramDescription{}}
				for _, p := range s.Params {
					d.Params = append(d.Params, paramDescription{p.Name, s.Default(p.Name), p.Required(), p.Choices(), p.Tag.Get("doc")})
				}
				all = append(all, d)
			}
			return a.print(all, func(out *table) {
				for _, d := range all {
					d.text(out)
				}
			})
		},
	}
}

// noSuchStep knows the default recipe's labels, since progress lines and --set teach those first.
func (a *app) noSuchStep(name string) error {
	if recipe, err := spec.Load("tuned", pipelines.Recipes); err == nil {
		if labelled := recipe.Find(name); labelled != nil {
			return step.BadInput("%s is a label, which the recipe tuned gives to the step %s; see 'ldfpg steps %[2]s'", name, labelled.Uses.Text())
		}
	}
	return step.BadInput("this program has no step %q; %s", name, spec.Suggest(name, a.steps.Names()))
}

func (d stepDescription) text(out *table) {
	out.row(d.Name + ": " + d.Doc)
	for _, input := range d.Inputs {
		out.row("  needs "+input.Name, map[bool]string{true: "(optional)"}[input.Optional], input.Kind)
	}
	for _, p := range d.Params {
		value, doc := strings.Trim(string(p.Default), `"`), p.Doc
		if p.Required {
			value = "(required)"
		}
		if len(p.Choices) > 0 {
			doc += " [" + strings.Join(p.Choices, ", ") + "]"
		}
		out.row("  "+p.Name, value, doc)
	}
	out.row()
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print a JSON Schema of specs, for editors", Args: cobra.NoArgs,
		Example: "  ldfpg schema > ldfpg.schema.json    # then start a spec with: # yaml-language-server: $schema=ldfpg.schema.json",
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema(a.steps, pipelines.Recipes)
			if err != nil {
				return err
			}
			a.json = true
			return a.print(schema, nil)
		},
	}
}
