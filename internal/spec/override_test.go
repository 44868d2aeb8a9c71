package spec

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

var untyped = step.Param{Type: reflect.TypeFor[any]()}

func TestSetReadsItsValueAsYAML(t *testing.T) {
	cases := []struct {
		text, target string
		value        any
	}{
		{text: "a.rate=0.5", target: "a.rate", value: 0.5},
		{text: "*.seed=7", target: "*.seed", value: int64(7)},
		{text: " a.extra.ph =[7, x]", target: "a.extra.ph", value: []any{int64(7), "x"}},
		{text: "a.note=x=y", target: "a.note", value: "x=y"},
		{text: "a.files=*.xtc", target: "a.files", value: "*.xtc"},
		{text: "a.files=", target: "a.files", value: nil},
	}
	s := &Spec{}
	for i, c := range cases {
		OK(t, s.Set(c.text))
		override := s.Overrides[i]
		Equal(t, c.text, override.Target(), c.target)
		checkSame(t, c.text, Must(override.Value.Value("it", untyped))(t), c.value)
		Equal(t, "the folder of its paths", override.Value.Dir(), ".")
	}
}

func TestAFaultyOverrideNamesItsFlagAndIsNotAdded(t *testing.T) {
	s := &Spec{}
	checkBadInput(t, s.Set("a.rate"), "--set a.rate: write it as STEP.PARAM=VALUE")
	checkBadInput(t, s.Set("rate=1"), `--set rate=1: "rate" does not name a parameter`, "write STEP.PARAM")
	checkBadInput(t, s.Set("a"+strings.Repeat(".p", 200)+"=1"), "limit of 256 bytes")
	checkBadInput(t, s.Give("--rate", "rate", 1), "--rate: ", "does not name a parameter")
	Equal(t, "overrides", len(s.Overrides), 0)
}

func TestOverridesCountTowardsTheSizeOfTheirSpec(t *testing.T) {
	nineMiB := "[&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 8) + "]"
	s := mustLoad(t, "extends: base\nx-long: "+nineMiB)
	err := s.Set("a.extra=" + nineMiB)
	checkBadInput(t, err, "16 MiB of text")
	Equal(t, "the message is short", len(err.Error()) < 1000, true)
}

func TestGiveTakesAValueAsItIs(t *testing.T) {
	paths := []string{"007", "*.xtc", "a: b", "donn\xe9es.xtc"}
	s := &Spec{}
	OK(t, s.Give("TRAJECTORY", "frames.trajectories", paths))

	value := s.Overrides[0].Value
	var got []string
	for _, item := range value.items() {
		got = append(got, item.Text())
	}
	checkSame(t, "paths", got, paths)
	checkBadInput(t, value.Errorf("wrong"), "TRAJECTORY: wrong")
}
