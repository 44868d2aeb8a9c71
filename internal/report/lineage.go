package report

import (
	"encoding/json"
	"maps"
	"slices"
)

// Stage is one stage behind a fit. The page may be handed to any run with the same key, so it
// shows no label, no file's name and no parameter that is outside the key.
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
