package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Stage is one stage behind a fit. It has no label and no paths: those are not part of a key, so the page
// may be handed to a run that has others.
type Stage struct {
	Step    string  `json:"step"`
	Device  string  `json:"device"`
	Seconds float64 `json:"seconds"`

	Version int               `json:"-"`
	Program string            `json:"-"`
	Address string            `json:"-"`
	Needs   map[string]string `json:"-"` // addresses by input name
	Params  json.RawMessage   `json:"-"`
	Sources []Source          `json:"-"`
}

// Source is one of the user's files.
type Source struct{ Name, SHA256 string }

// Settings returns the text of each parameter that is set.
func (s Stage) Settings() (map[string]string, error) {
	var params map[string]any
	decoder := json.NewDecoder(bytes.NewReader(s.Params))
	decoder.UseNumber() // a seed keeps all its digits
	if err := decoder.Decode(&params); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for name, value := range params {
		if text := flow(value); !slices.Contains([]string{"", "[]", "{}"}, text) {
			settings[name] = text
		}
	}
	return settings, nil
}

// flow writes a value much as a spec would, and a file as its name.
func flow(value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return ""
	case []any:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		if v["sha256"] != nil {
			return flow(v["name"])
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				parts = append(parts, key+": "+flow(v[key]))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}

// Sources returns the user's files that any stage read, once each.
func (f *Fit) Sources() (all []Source) {
	seen := map[Source]bool{}
	for _, stage := range f.Stages {
		for _, source := range stage.Sources {
			if !seen[source] {
				seen[source], all = true, append(all, source)
			}
		}
	}
	return all
}

// Programs returns the versions of ldfpg that computed the stages.
func (f *Fit) Programs() string {
	versions := map[string]bool{}
	for _, stage := range f.Stages {
		versions[stage.Program] = true
	}
	return list(slices.Sorted(maps.Keys(versions)))
}

// Number returns the place from 1 of the stage at an address, or 0 if the store no longer has it.
func (f *Fit) Number(address string) int {
	return 1 + slices.IndexFunc(f.Stages, func(s Stage) bool { return s.Address == address })
}
