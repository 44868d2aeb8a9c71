// Package testkit holds what the tests of several packages share: checks, files, the outside data
// and programs that the environment names, and real servers on loopback.
package testkit

import (
	"flag"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// OK ends the test on an error.
func OK(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test on an error, and otherwise gives the value: Must(f())(t).
func Must[T any](value T, err error) func(t rapid.TB) T {
	return func(t rapid.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Equal fails unless two values are deeply equal. For structured values it shows what differs.
func Equal[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	// DeepEqual decides, because it is much faster than cmp on long arrays of numbers.
	if reflect.DeepEqual(got, want) {
		return
	}
	if diff := difference(got, want); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
		return
	}
	t.Errorf("%s: got %v, want %v", what, got, want)
}

// difference describes how two structured values differ. For plain values it returns "".
func difference(got, want any) string {
	switch reflect.ValueOf(want).Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Struct, reflect.Pointer:
		withUnexportedFields := cmp.Exporter(func(reflect.Type) bool { return true })
		return cmp.Diff(want, got, withUnexportedFields)
	default:
		return ""
	}
}

// Mentions fails unless the text holds every part.
func Mentions(t rapid.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Refused fails unless there is an error that mentions every part.
func Refused(t rapid.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one about %q", parts)
	}
	Mentions(t, err.Error(), parts...)
}

// Tolerance passes a value within Abs + Rel·|want| of the wanted one.
type Tolerance struct{ Abs, Rel float64 }

// allows is false if either number is NaN.
func (tol Tolerance) allows(got, want float64) bool {
	return math.Abs(got-want) <= tol.Abs+tol.Rel*math.Abs(want)
}

// Check compares numbers, or slices of them nested to any depth.
func (tol Tolerance) Check(t rapid.TB, what string, got, want any) {
	t.Helper()
	gotNumbers := Flat(got)
	wantNumbers := Flat(want)
	if len(gotNumbers) != len(wantNumbers) || len(wantNumbers) == 0 {
		t.Fatalf("%s: got %d values, want %d", what, len(gotNumbers), len(wantNumbers))
	}
	for i := range gotNumbers {
		if !tol.allows(gotNumbers[i], wantNumbers[i]) {
			t.Errorf("%s[%d]: got %v, want %v", what, i, gotNumbers[i], wantNumbers[i])
			return
		}
	}
}

// Flat returns the numbers in nested slices, arrays and structs, in order.
func Flat(nested any) []float64 { return appendNumbers(nil, reflect.ValueOf(nested)) }

func appendNumbers(numbers []float64, v reflect.Value) []float64 {
	switch v.Kind() {
	case reflect.Interface:
		numbers = appendNumbers(numbers, v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			numbers = appendNumbers(numbers, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			numbers = appendNumbers(numbers, v.Field(i))
		}
	default:
		number := v.Convert(reflect.TypeFor[float64]())
		numbers = append(numbers, number.Float())
	}
	return numbers
}

// Property checks a property on generated cases. They are the same each time, unless -rapid.seed
// says otherwise.
func Property(t *testing.T, property func(t *rapid.T)) {
	t.Helper()
	seed := flag.Lookup("rapid.seed").Value
	if seed.String() == "0" {
		OK(t, flag.Set("rapid.seed", "1"))
	}
	OK(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}
