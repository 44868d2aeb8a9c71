package spec

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

const baseRecipe = `
steps:
  a: {uses: source, with: {rate: 1}}
  b: {uses: train, needs: {data: a}, with: {rate: 2}, queue: gpu, retries: 5}
outputs: {model: b/model.bin, data: a/data.bin}
`

var testRecipes = fstest.MapFS{"base.yaml": {Data: []byte(baseRecipe)}}

// load reads a text as the file spec.yaml in a folder. Any fault of the spec is an error.
func load(t *testing.T, dir, text string) (*Spec, error) {
	t.Helper()
	s, err := Load(Write(t, dir, "spec.yaml", text), testRecipes)
	if err != nil {
		return nil, err
	}
	return s, s.Faults
}

func mustLoad(t *testing.T, text string) *Spec {
	t.Helper()
	return Must(load(t, t.TempDir(), text))(t)
}

// refusal is a spec, and parts of the message that refuses it.
type refusal struct {
	text  string
	parts []string
}

func refuse(text string, parts ...string) refusal { return refusal{text: text, parts: parts} }

func checkRefusals(t *testing.T, refusals ...refusal) {
	t.Helper()
	for _, r := range refusals {
		_, err := load(t, t.TempDir(), r.text)
		checkBadInput(t, err, r.parts...)
	}
}

func checkBadInput(t *testing.T, err error, parts ...string) {
	t.Helper()
	Refused(t, err, parts...)
	if !step.IsBadInput(err) {
		t.Errorf("this is not marked as bad input: %v", err)
	}
}

func checkSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// flatTemplate is a Template in plain values, which tests can write down.
type flatTemplate struct {
	Uses, Artifact, Queue, Timeout string
	Version, Retries               int
	Needs                          map[string]string
	Settings                       []string
}

func flatten(t *Template) flatTemplate {
	flat := flatTemplate{
		Uses:     t.Uses.Text(),
		Artifact: t.Artifact.Text(),
		Queue:    t.Queue,
		Version:  t.Version,
		Retries:  t.Retries,
	}
	if t.Timeout != 0 {
		flat.Timeout = t.Timeout.String()
	}
	if len(t.Needs) > 0 {
		flat.Needs = map[string]string{}
	}
	for name, link := range t.Needs {
		flat.Needs[name] = link.From.Text()
	}
	for _, setting := range t.Settings {
		flat.Settings = append(flat.Settings, setting.Path[0].Text()+"="+setting.Value.Text())
	}
	return flat
}
