package step_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/step"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// message returns an error's text, or "" for no error.
func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// panicOf returns what a function panics with, as text.
func panicOf(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return ""
}

func doNothing[P any](context.Context, *step.Job, P) error { return nil }

type window struct {
	Low  int `json:"low"`
	High int `json:"high"`
}

type trimParams struct {
	window
	Atom    string   `json:"atom" required:"true"`
	Chains  []string `json:"chains"`
	Limit   *int     `json:"limit"`
	Comment string   `json:"comment,omitempty"`
	Extra   any      `json:"extra,omitempty"`
	Cache   int      `json:"cache" param:"-"`
}

var (
	errOrder    = errors.New("low is above high")
	errNoFrames = errors.New("the input is not made by frames")
)

func (p trimParams) Check() error {
	if p.Low > p.High {
		return errOrder
	}
	return nil
}

// CheckInputs has a pointer receiver and Check has none, since a plugin may write either.
func (p *trimParams) CheckInputs(inputs map[string]*step.Planned) error {
	if inputs["frames"].Step != "frames" {
		return fmt.Errorf("%w, so it has no %s", errNoFrames, p.Atom)
	}
	return nil
}

func defineTrim(run func(context.Context, *step.Job, trimParams) error) *step.Step {
	defaults := trimParams{window: window{High: 10}, Atom: "CA", Chains: []string{"A", "B"}, Cache: 7}
	return step.Define(step.Info{Name: "trim"}, defaults, run)
}

// receivedBy returns a function that runs one step, and returns the parameters that it got.
func receivedBy(t *testing.T) func(params string) trimParams {
	var received trimParams
	trim := defineTrim(func(_ context.Context, _ *step.Job, p trimParams) error {
		received = p
		return nil
	})
	return func(params string) trimParams {
		t.Helper()
		if err := trim.Run(t.Context(), &step.Job{}, []byte(params)); err != nil {
			t.Fatal(err)
		}
		return received
	}
}

func TestDefaultsHoldOnlyParameters(t *testing.T) {
	want := `{"atom":"CA","chains":["A","B"],"high":10,"limit":null,"low":0}`
	equal(t, "defaults", string(defineTrim(doNothing).Defaults()), want)
}

func TestOnlyAnOptionalParameterWithAValueHasADefault(t *testing.T) {
	trim := defineTrim(doNothing)
	equal(t, "of an embedded field", string(trim.Default("high")), "10")
	equal(t, "of zero", string(trim.Default("low")), "0")
	equal(t, "of a list", string(trim.Default("chains")), `["A","B"]`)
	for _, name := range []string{"atom", "limit", "comment", "cache", "unknown"} {
		equal(t, "the default of "+name, trim.Default(name), nil)
	}
}

func TestGivenParametersAreLaidOverTheDefaults(t *testing.T) {
	got := receivedBy(t)(`{"low": 2, "chains": ["C"], "limit": 0}`)
	want := trimParams{window: window{Low: 2, High: 10}, Atom: "CA", Chains: []string{"C"}, Limit: new(0)}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(trimParams{})); diff != "" {
		t.Errorf("parameters (-want +got):\n%s", diff)
	}
}

func TestAnUntypedNumberKeepsAllItsDigits(t *testing.T) {
	got := receivedBy(t)(`{"extra": 12345678901234567}`)
	equal[any](t, "the number", got.Extra, json.Number("12345678901234567"))
}

func TestAJobCannotChangeTheDefaultsOfTheNext(t *testing.T) {
	received := receivedBy(t)
	received(`{}`).Chains[0] = "changed"
	equal(t, "chains", received(`{}`).Chains, []string{"A", "B"})
}

func TestRunPassesOnItsContextItsJobAndTheStepsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	job := &step.Job{}
	trim := defineTrim(func(ctx context.Context, got *step.Job, _ trimParams) error {
		equal(t, "it is the same job", got == job, true)
		return ctx.Err()
	})
	err := trim.Run(ctx, job, []byte(`{}`))
	equal(t, "the error is the context's", errors.Is(err, context.Canceled), true)
	equal(t, "it is permanent", step.IsPermanent(err), false)
}

func TestFaultyParametersAreBadInputAndTheStepDoesNotRun(t *testing.T) {
	trim := defineTrim(func(context.Context, *step.Job, trimParams) error {
		t.Error("the step ran")
		return nil
	})
	for params, want := range map[string]string{
		`{"hgih": 3}`:    `^the parameters of trim: .*unknown field "hgih"`,
		`{"low": "two"}`: `^the parameters of trim: .*string.*low`,
		`{"low": 1.5}`:   `^the parameters of trim: .*1\.5`,
		`{"low": `:       `^the parameters of trim: `,
		`{"low": 11}`:    `^low is above high$`,
	} {
		// With no inputs CheckInputs would panic, so this also shows that Check stops before it.
		whilePlanning := trim.Check([]byte(params), nil)
		whileRunning := trim.Run(t.Context(), &step.Job{}, []byte(params))
		for _, err := range []error{whilePlanning, whileRunning} {
			if !step.IsBadInput(err) || !regexp.MustCompile(want).MatchString(err.Error()) {
				t.Errorf("%s: got %v, want bad input that matches %s", params, err, want)
			}
		}
	}
}

func TestTheErrorOfACheckCanBeUnwrapped(t *testing.T) {
	err := defineTrim(doNothing).Check([]byte(`{"low": 11}`), nil)
	equal(t, "it is the check's error", errors.Is(err, errOrder), true)
}

func TestInputsAreCheckedWithTheGivenParameters(t *testing.T) {
	check := func(madeBy string) error {
		inputs := map[string]*step.Planned{"frames": {Step: madeBy}}
		return defineTrim(doNothing).Check([]byte(`{"atom": "CB"}`), inputs)
	}
	equal(t, "a suitable input", message(check("frames")), "")
	equal(t, "another input", message(check("sample")), "the input is not made by frames, so it has no CB")
}

func TestAStepNeedsNeitherParametersNorChecks(t *testing.T) {
	plain := step.Define(step.Info{Name: "plain"}, struct{}{}, doNothing)
	equal(t, "defaults", string(plain.Defaults()), "{}")
	equal(t, "the check's error", message(plain.Check([]byte(`{}`), nil)), "")
}

func TestDefinePanicsOnParametersThatAreNotJSON(t *testing.T) {
	type params struct{ Results chan int }
	got := panicOf(func() { step.Define(step.Info{Name: "odd"}, params{}, doNothing) })
	if !strings.HasPrefix(got, "step odd: its parameters are not JSON") {
		t.Errorf("the panic is %q", got)
	}
}

func TestARegistryHoldsStepsByName(t *testing.T) {
	named := func(name string) *step.Step { return step.Define(step.Info{Name: name}, struct{}{}, doNothing) }
	dock := named("dock")
	registry, err := step.NewRegistry(named("trim"), dock, named("relax"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", registry.Names(), []string{"dock", "relax", "trim"})
	equal(t, "it has the step itself", registry["dock"] == dock, true)

	_, err = step.NewRegistry(dock, named("trim"), named("dock"))
	equal(t, "the error", message(err), `two steps are named "dock"; rename one`)
}
