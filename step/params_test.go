package step_test

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/step"
)

func TestParametersAreTheFieldsThatASpecCanName(t *testing.T) {
	type params struct {
		First int `json:"first,omitempty"`
		window
		Untagged    bool
		OnlyOptions bool   `json:",omitempty"`
		Low         string `json:"low"` // hides the embedded one
		NotJSON     int    `json:"-"`
		NotParam    int    `json:"not_param" param:"-"`
		unexported  int
	}
	all := step.ParamsOf(reflect.TypeOf(params{unexported: 1}))
	equal(t, "names", step.ParamNames(all), []string{"first", "high", "Untagged", "OnlyOptions", "low"})
	equal(t, "the type of low", step.FindParam(all, "low").Type.Kind(), reflect.String)
	equal(t, "the tag of first", step.FindParam(all, "first").Tag, `json:"first,omitempty"`)
	equal(t, "First is found by its name in Go", step.FindParam(all, "First") != nil, false)
}

func TestAnEmbeddedFileIsRefused(t *testing.T) {
	for _, params := range []any{struct{ step.File }{}, struct{ *step.File }{}} {
		got := panicOf(func() { step.ParamsOf(reflect.TypeOf(params)) })
		if !strings.HasSuffix(got, "give the field a name") {
			t.Errorf("%T: the panic is %q", params, got)
		}
	}
}

func TestTagsSayHowAParameterIsUsed(t *testing.T) {
	type use struct {
		Required, Keyed, KeysNames bool
		Choices                    string
	}
	for tag, want := range map[reflect.StructTag]use{
		``:                 {Keyed: true},
		`required:"true"`:  {Keyed: true, Required: true},
		`required:"false"`: {Keyed: true},
		`key:"-"`:          {},
		`key:"names"`:      {Keyed: true, KeysNames: true},
		`oneof:"a  b c"`:   {Keyed: true, Choices: "a,b,c"},
	} {
		p := step.Param{Tag: tag}
		got := use{
			Required:  p.Required(),
			Keyed:     p.Keyed(),
			KeysNames: p.KeysNames(),
			Choices:   strings.Join(p.Choices(), ","),
		}
		equal(t, string(tag), got, want)
	}
}

func TestMinAndMaxIncludeTheirLimitsAndAboveAndBelowDoNot(t *testing.T) {
	for tag, wantByValue := range map[reflect.StructTag]map[float64]string{
		``:                       {math.Inf(-1): "", 0: "", 1e300: ""},
		`min:"0" max:"1"`:        {-0.1: "must be at least 0", 0: "", 1: "", 1.1: "must be at most 1"},
		`above:"0" below:"1e-3"`: {0: "must be above 0", 5e-4: "", 1e-3: "must be below 1e-3"},
		`min:"-2"`:               {-2: "", math.NaN(): "must be at least -2"},
	} {
		for value, want := range wantByValue {
			got := message(step.Param{Tag: tag}.CheckBounds(value))
			if got != want {
				t.Errorf("%v under %s: got %q, want %q", value, tag, got, want)
			}
		}
	}
}

func TestFilesAreFoundAtAnyDepth(t *testing.T) {
	type treeOfFiles struct {
		Children []treeOfFiles
		Leaf     *step.File
	}
	type treeOfNames struct {
		Children map[string]*treeOfNames
		Name     string
	}
	type hiddenFile struct {
		Cache step.File `param:"-"`
	}
	for paramType, want := range map[reflect.Type]bool{
		reflect.TypeFor[step.File]():                true,
		reflect.TypeFor[*step.File]():               true,
		reflect.TypeFor[[]step.File]():              true,
		reflect.TypeFor[map[string][2]*step.File](): true,
		reflect.TypeFor[treeOfFiles]():              true,
		reflect.TypeFor[treeOfNames]():              false,
		reflect.TypeFor[hiddenFile]():               false,
		reflect.TypeFor[[]string]():                 false,
		reflect.TypeFor[any]():                      false,
	} {
		equal(t, paramType.String(), step.Param{Type: paramType}.HoldsFiles(), want)
	}
}
