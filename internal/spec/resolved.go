package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Resolved is a spec to be written: one that extends nothing and has no sweep.
type Resolved struct {
	Name      string
	Templates []ResolvedTemplate
	// Outputs has LABEL/FILE for each output's name.
	Outputs map[string]string
}

// ResolvedTemplate is a Template to be written. Fields that are zero are left out, except Retries.
type ResolvedTemplate struct {
	Label    string
	Uses     string
	Artifact string
	// Needs has a label for each input's name, InitFrom among them.
	Needs map[string]string
	// With has the parameters as JSON is decoded, with json.Number for numbers.
	With    map[string]any
	Queue   string
	Version int
	Retries int
	Timeout time.Duration
}

// YAML returns the spec as text that Load reads back with the same values.
func (r Resolved) YAML() ([]byte, error) {
	document := struct {
		Name    string            `yaml:"name"`
		Steps   *yaml.Node        `yaml:"steps"`
		Outputs map[string]string `yaml:"outputs,omitempty"`
	}{
		Name:    r.Name,
		Steps:   &yaml.Node{Kind: yaml.MappingNode},
		Outputs: r.Outputs,
	}
	for _, t := range r.Templates {
		body, err := t.body()
		if err != nil {
			return nil, err
		}
		addEntry(document.Steps, t.Label, body)
	}

	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

func (t ResolvedTemplate) body() (*yaml.Node, error) {
	body := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range templateKeys {
		value, appears := key.write(t)
		if !appears {
			continue
		}
		encoded := &yaml.Node{}
		if err := encoded.Encode(value); err != nil {
			return nil, err
		}
		if _, ok := value.(oneLine); ok {
			encoded.Style = yaml.FlowStyle
		}
		addEntry(body, key.name, encoded)
	}
	return body, nil
}

// addEntry appends to a mapping node, which keeps its entries in order as a Go map would not.
func addEntry(mapping *yaml.Node, key string, value *yaml.Node) {
	keyNode := &yaml.Node{}
	keyNode.SetString(key)
	mapping.Content = append(mapping.Content, keyNode, value)
}

func unlessZero[T comparable](value T) (any, bool) {
	var zero T
	return value, value != zero
}

// oneLine is a mapping that is written in braces.
type oneLine map[string]string

// otherNeeds returns the inputs but InitFrom, which has a key of its own, and whether there are any.
func (t ResolvedTemplate) otherNeeds() (any, bool) {
	needs := maps.Clone(t.Needs)
	delete(needs, InitFrom)
	return oneLine(needs), len(needs) > 0
}

// forYAML returns a value in types that YAML writes so that it reads back the same.
func forYAML(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		number, _ := value.Float64() // It was written from a float.
		return number
	case string:
		if needsQuotes(value) {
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

// needsQuotes reports whether the YAML library would change a text. Its blocks of lines lose
// leading white space and unusual line breaks, and it writes << as a merge.
func needsQuotes(text string) bool {
	if !utf8.ValidString(text) {
		return false // The library writes it in base64.
	}
	isUnusual := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	isIndented := strings.HasPrefix(text, " ") || strings.HasPrefix(text, "\n")
	return text == "<<" || isIndented || strings.ContainsFunc(text, isUnusual)
}
