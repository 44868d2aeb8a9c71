package plan

import (
	"bytes"
	"maps"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/step"
)

// Resolved returns a trial, at its first seed, as a spec that stands alone: every parameter written out, and absolute paths.
func (p *Plan) Resolved(trial *Outcome, steps step.Registry) ([]byte, error) {
	type resolvedStep struct {
		Uses     string            `yaml:"uses,omitempty"`
		Artifact string            `yaml:"artifact,omitempty"`
		InitFrom string            `yaml:"init_from,omitempty"`
		Needs    map[string]string `yaml:"needs,omitempty,flow"`
		With     map[string]any    `yaml:"with,omitempty"`
		Queue    string            `yaml:"queue,omitempty"`
		Version  int               `yaml:"version,omitempty"`
		Retries  int               `yaml:"retries"`
		Timeout  string            `yaml:"timeout,omitempty"`
	}
	document := struct {
		Name    string            `yaml:"name"`
		Steps   yaml.Node         `yaml:"steps"`
		Outputs map[string]string `yaml:"outputs,omitempty"`
	}{p.Name, yaml.Node{Kind: yaml.MappingNode}, map[string]string{}}

	for _, t := range p.Steps {
		stage := trial.Stage(t.Label)
		if stage == nil {
			continue
		}
		out := resolvedStep{Uses: t.Step, InitFrom: t.Needs[spec.InitFrom], Needs: maps.Clone(t.Needs), Retries: t.Retries}
		delete(out.Needs, spec.InitFrom)
		if t.Timeout > 0 {
			out.Timeout = t.Timeout.String()
		}
		if t.Foreign() {
			out.Queue, out.Version = t.Queue, t.Version
		}
		if t.Pinned != "" {
			out.Uses, out.Artifact = "", t.Pinned
		} else if err := yaml.Unmarshal(stage.Stage.Encode(func(f step.File) any { return f.Path }), &out.With); err != nil {
			return nil, err
		}
		tidy(out.With, steps[t.Step])
		key, body := &yaml.Node{}, &yaml.Node{}
		key.SetString(t.Label)
		if err := body.Encode(out); err != nil {
			return nil, err
		}
		document.Steps.Content = append(document.Steps.Content, key, body)
	}
	for _, o := range p.Outputs {
		if trial.Stage(o.Label) != nil {
			document.Outputs[o.Name] = o.Label + "/" + o.File
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return text.Bytes(), err
}

// tidy drops what is not set, and what another parameter has replaced.
func tidy(values map[string]any, def *step.Step) {
	maps.DeleteFunc(values, func(name string, value any) bool {
		if def == nil {
			return false
		}
		param := step.FindParam(def.Params, name)
		if param == nil || value == nil {
			return true
		}
		other := values[param.Tag.Get("replaces")]
		return value == 0 && other != nil && other != 0
	})
}
