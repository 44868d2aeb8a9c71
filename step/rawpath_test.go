package step_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestOnlyNULsAndBytesThatAreNotUTF8AreEscaped(t *testing.T) {
	for path, want := range map[step.RawPath]string{
		"":              "",
		"café/run.xtc":  "café/run.xtc",
		"\uFFFD":        "\uFFFD", // the replacement character is a valid one
		"caf\xe9/1.xtc": "caf\x00e9/1.xtc",
		"\xc3":          "\x00c3", // the first byte of é
		"a\x00ff":       "a\x0000ff",
	} {
		equal(t, "the escaped path", path.Escaped(), want)
	}
}

func TestAFileKeepsAllItsBytesInJSON(t *testing.T) {
	// These bytes make escapes, things that look like escapes, and whole and broken letters.
	anyBytes := rapid.SliceOf(rapid.SampledFrom([]byte("\x00\xe9\xc3\xa9\xff0f/\"")))
	testkit.Property(t, func(t *rapid.T) {
		file := step.File{
			Path:   string(anyBytes.Draw(t, "path")),
			Name:   string(anyBytes.Draw(t, "name")),
			SHA256: "ab",
		}
		text := testkit.Must(json.Marshal(file))(t)
		testkit.Equal(t, "the text is UTF-8", utf8.Valid(text), true)
		var read step.File
		testkit.OK(t, json.Unmarshal(text, &read))
		testkit.Equal(t, "the file", read, file)
	})
}

// Keys are hashes of this text, so it must not change.
func TestAFileIsWrittenWithoutItsEmptyFields(t *testing.T) {
	for want, file := range map[string]step.File{
		`{}`:                                     {},
		`{"sha256":"ab"}`:                        {SHA256: "ab"},
		`{"name":"caf\u0000e9"}`:                 {Name: "caf\xe9"},
		`{"path":"/a","name":"a","sha256":"ab"}`: {Path: "/a", Name: "a", SHA256: "ab"},
	} {
		equal(t, "JSON", string(testkit.Must(json.Marshal(file))(t)), want)
	}
}

func TestABrokenEscapeIsRefused(t *testing.T) {
	for _, path := range []string{`a\u0000`, `a\u0000e`, `a\u0000zz`, `a\u0000+1`, `\u0000\u000000`} {
		var file step.File
		err := json.Unmarshal([]byte(`{"path": "`+path+`"}`), &file)
		testkit.Refused(t, err, "two hexadecimal digits")
	}
}

func TestPathsKeepsTheOrderOfTheFiles(t *testing.T) {
	files := []step.File{{Path: "/md/b.xtc", Name: "b.xtc"}, {Path: "/md/a.xtc", Name: "a.xtc"}}
	equal(t, "paths", step.Paths(files), []string{"/md/b.xtc", "/md/a.xtc"})
}
