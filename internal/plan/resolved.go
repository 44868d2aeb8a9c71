package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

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
		} else {
			params, _ := plain(stage.Stage.Params).(map[string]any) // a stored plan has none for a step without any
			out.With = forYAML(t.mapFiles(params, fileInSpec)).(map[string]any)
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

// fileInSpec returns a file as a spec names it. An absolute path alone would lose the folders in its name.
func fileInSpec(f step.File, named bool) any {
	if named && f.Name != filepath.Base(f.Path) {
		return map[string]any{"path": f.Path, "name": f.Name}
	}
	return f.Path
}

// forYAML returns a value of the plan in types that YAML writes so that it reads back the same.
func forYAML(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		number, _ := value.Float64() // it was written from one
		return number
	case string:
		// The library's blocks of lines lose leading white space and unusual line breaks, and << would be a merge.
		unusual := strings.ContainsFunc(value, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
		indented := strings.HasPrefix(value, " ") || strings.HasPrefix(value, "\n")
		if utf8.ValidString(value) && (unusual || indented || value == "<<") {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = forYAML(item)
		}
		return list
	case map[string]any:
		mapping := map[string]any{}
		for key, entry := range value {
			mapping[key] = forYAML(entry)
		}
		return mapping
	}
	return value
}

// tidy drops what is not set, and what another parameter has replaced.
func tidy(values map[string]any, def *step.Step) {
	if def == nil {
		return
	}
	defaults := defaultsOf(def)
	zero := any(int64(0))
	maps.DeleteFunc(values, func(name string, value any) bool {
		param := step.FindParam(def.Params, name)
		if param == nil {
			return true
		}
		if value == nil {
			return isFileOrList(*param) || defaults[name] == nil
		}
		other := values[param.Tag.Get("replaces")]
		return value == zero && other != nil && other != zero
	})
	// A spec's null is an empty list or mapping, so an entry that is null by default is left to that default.
	for name, value := range values {
		entries, _ := value.(map[string]any)
		usual, _ := defaults[name].(map[string]any)
		maps.DeleteFunc(entries, func(key string, entry any) bool {
			usualEntry, isThere := usual[key]
			return entry == nil && isThere && usualEntry == nil
		})
	}
}
