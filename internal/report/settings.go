package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settings is a stage's parameters as the page shows them.
type settings struct {
	texts   map[string]string
	sources []Source
}

// unsetTexts are how parameters look that have no value.
var unsetTexts = []string{"", "[]", "{}"}

func (s Stage) settings() (*settings, error) {
	var params map[string]any
	decoder := json.NewDecoder(bytes.NewReader(s.Params))
	decoder.UseNumber() // a seed keeps all its digits
	if err := decoder.Decode(&params); err != nil {
		return nil, err
	}
	shown := &settings{texts: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if slices.Contains(s.Unkeyed, name) {
			continue
		}
		text := shown.format(name, params[name])
		if !slices.Contains(unsetTexts, text) {
			shown.texts[name] = text
		}
	}
	return shown, nil
}

// format writes a value much as a spec would. It writes a file as the start of its digest, and adds
// it to the sources. The role says where the value is, as in "trajectory 2".
func (s *settings) format(role string, value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		return s.formatList(role, value)
	case map[string]any:
		if digest, isFile := value["sha256"].(string); isFile {
			s.sources = append(s.sources, Source{Role: role, SHA256: digest})
			return fmt.Sprintf("%.12s", digest)
		}
		return s.formatMapping(role, value)
	}
	return fmt.Sprint(value)
}

func (s *settings) formatList(role string, items []any) string {
	texts := make([]string, len(items))
	for i, item := range items {
		itemRole := fmt.Sprintf("%s %d", singular(role), i+1)
		texts[i] = s.format(itemRole, item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func (s *settings) formatMapping(role string, fields map[string]any) string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fields[key] != nil {
			text := s.format(role+"."+key, fields[key])
			texts = append(texts, key+": "+text)
		}
	}
	return "{" + strings.Join(texts, ", ") + "}"
}
