package plan

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// Resolved returns a trial as a spec that stands alone, with every parameter written out and absolute paths.
func (p *Plan) Resolved(trial Trial, steps step.Registry) ([]byte, error) {
	type resolvedStep struct {
		Uses    string            `yaml:"uses"`
		Needs   map[string]string `yaml:"needs,omitempty,flow"`
		With    map[string]any    `yaml:"with,omitempty"`
		Retries int               `yaml:"retries"`
		Timeout string            `yaml:"timeout,omitempty"`
	}
	document := struct {
		Name    string            `yaml:"name"`
		Steps   yaml.Node         `yaml:"steps"`
		Outputs map[string]string `yaml:"outputs,omitempty"`
	}{p.Name, yaml.Node{Kind: yaml.MappingNode}, map[string]string{}}

	labelOf := map[int]string{}
	for _, label := range trial.Labels() {
		stage := p.Stages[trial.Stages[label]]
		labelOf[trial.Stages[label]] = label
		out := resolvedStep{Uses: stage.Step, Needs: map[string]string{}, Retries: stage.Retries}
		if stage.Timeout > 0 {
			out.Timeout = stage.Timeout.String()
		}
		for name, from := range stage.Inputs {
			out.Needs[name] = labelOf[from]
		}
		params, err := stage.RewriteFiles(steps[stage.Step], func(f step.File) any { return f.Path })
		if err == nil {
			err = yaml.Unmarshal(params, &out.With)
		}
		if err != nil {
			return nil, err
		}
		for _, param := range steps[stage.Step].Params {
			if other := out.With[param.Tag.Get("replaces")]; other != nil && other != 0 && out.With[param.Name] == 0 {
				delete(out.With, param.Name)
			}
		}
		key, body := &yaml.Node{}, &yaml.Node{}
		key.SetString(label)
		if err := body.Encode(out); err != nil {
			return nil, err
		}
		document.Steps.Content = append(document.Steps.Content, key, body)
	}
	for _, o := range p.Outputs {
		document.Outputs[o.Name] = o.Label + "/" + o.File
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return text.Bytes(), err
}

// Labels returns the trial's labels, each after its inputs.
func (t Trial) Labels() []string {
	return slices.SortedFunc(maps.Keys(t.Stages), func(a, b string) int {
		return cmp.Or(t.Stages[a]-t.Stages[b], cmp.Compare(a, b))
	})
}
