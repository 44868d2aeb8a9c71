package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Stage is one stage behind a fit. The page may be handed to any run with the same key, so it shows no label,
// no file's name and no parameter that is outside the key.
type Stage struct {
	Step    string  `json:"step"`
	Device  string  `json:"device"`
	Seconds float64 `json:"seconds"`

	Version int               `json:"-"`
	Program string            `json:"-"`
	Address string            `json:"-"`
	Needs   map[string]string `json:"-"` // addresses by input name
	Params  json.RawMessage   `json:"-"`
	Unkeyed []string          `json:"-"` // the parameters that stay out of its key
}

// Source is one of the user's files.
type Source struct {
	Stage  int    // the place from 1 of the stage that read it
	Role   string // what it was to that stage, such as "trajectory 2"
	SHA256 string
}

// settings is a stage's parameters as the page shows them.
type settings struct {
	texts   map[string]string
	sources []Source
}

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
		if text := shown.flow(name, params[name]); !slices.Contains([]string{"", "[]", "{}"}, text) {
			shown.texts[name] = text
		}
	}
	return shown, nil
}

// flow writes a value much as a spec would. It writes a file as the start of its digest, and adds it to the sources.
func (s *settings) flow(role string, value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return ""
	case []any:
		for i, item := range v {
			parts = append(parts, s.flow(fmt.Sprint(singular(role), " ", i+1), item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		if digest, isFile := v["sha256"].(string); isFile {
			s.sources = append(s.sources, Source{Role: role, SHA256: digest})
			return fmt.Sprintf("%.12s", digest)
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				parts = append(parts, key+": "+s.flow(role+"."+key, v[key]))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}

// singular names one item of a parameter that is a list.
func singular(plural string) string {
	if stem, found := strings.CutSuffix(plural, "ies"); found {
		return stem + "y"
	}
	return strings.TrimSuffix(plural, "s")
}

// Settings returns the text of each parameter that is set.
func (s Stage) Settings() (map[string]string, error) {
	shown, err := s.settings()
	if err != nil {
		return nil, err
	}
	return shown.texts, nil
}

// Sources returns the user's files that each stage read.
func (f *Fit) Sources() ([]Source, error) {
	var all []Source
	for i, stage := range f.Stages {
		shown, err := stage.settings()
		if err != nil {
			return nil, err
		}
		for _, source := range shown.sources {
			source.Stage = i + 1
			all = append(all, source)
		}
	}
	return all, nil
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
