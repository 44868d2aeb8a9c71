package steps

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/ldfpg/ldfpg/internal/device"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/model"
)

// record ties the key of a stage to its result.
type record struct {
	Step    string `json:"step"`
	Version int    `json:"version"`
	Key     string `json:"key"`
	// Digests holds the digest of all its files, for each kind of CPU that it was recorded on.
	Digests map[string]string      `json:"digests"`
	Files   map[string]fingerprint `json:"files"`
	// Choices is what the step chooses for inputs of other sizes than the example's.
	Choices []string `json:"choices,omitempty"`
}

// kindOfCPU names all that decides how this program rounds. x/sys/cpu follows GODEBUG, as the kernels do.
func kindOfCPU() string {
	parts := []string{runtime.GOOS, runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "GOAMD64" || setting.Key == "GOARM64" {
				parts = append(parts, setting.Value)
			}
		}
	}
	features := map[string]bool{
		"simd":   device.SIMD,
		"fma":    cpu.X86.HasFMA,
		"avx2":   cpu.X86.HasAVX2,
		"avx512": cpu.X86.HasAVX512F,
	}
	for _, name := range slices.Sorted(maps.Keys(features)) {
		if features[name] {
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, " ")
}

// These say what rounding may do to a fingerprint's sums. Each is some twenty times the largest gap between amd64 with
// and without vector kernels, and arm64. A changed result is no reason to raise them.
const sizeTolerance, patternTolerance = 0.005, 0.03

// changesFrom lists how a result differs from the one recorded under the same key.
func (r record) changesFrom(old record) []string {
	names := slices.Sorted(maps.Keys(r.Files))
	oldNames := slices.Sorted(maps.Keys(old.Files))
	if !slices.Equal(names, oldNames) {
		return []string{fmt.Sprintf("its files are %v, and were %v", names, oldNames)}
	}
	var changes []string
	for _, name := range names {
		got, want := r.Files[name], old.Files[name]
		sameSize := math.Abs(got.Size-want.Size) <= sizeTolerance
		samePattern := math.Abs(got.Pattern-want.Pattern) <= patternTolerance
		switch {
		case got.Form != want.Form:
			changes = append(changes, name+" has other names, shapes, settings or text")
		case !sameSize || !samePattern:
			changes = append(changes, fmt.Sprintf("%s has other values: %+v, and had %+v", name, got, want))
		}
	}
	if !slices.Equal(r.Choices, old.Choices) {
		changes = append(changes, fmt.Sprintf("it chooses %q, and chose %q", r.Choices, old.Choices))
	}
	for kind, digest := range r.Digests {
		if oldDigest, recorded := old.Digests[kind]; recorded && digest != oldDigest {
			changes = append(changes, "its bytes differ from those recorded on this kind of CPU ("+kind+")")
		}
	}
	return changes
}

// reconcile returns what to record for a result. It refuses another result under a key that is recorded.
func reconcile(fresh record, recorded map[string]record) (record, error) {
	for _, old := range recorded {
		if old.Key != fresh.Key {
			continue
		}
		if changes := fresh.changesFrom(old); len(changes) > 0 {
			return old, fmt.Errorf("the result of %s changed and its key did not, so stores would serve the old one. "+
				"Raise the Version of %[1]s to %d, and run this test with -update.\n%s",
				fresh.Step, fresh.Version+1, strings.Join(changes, "\n"))
		}
		old.Digests = maps.Clone(old.Digests)
		maps.Copy(old.Digests, fresh.Digests)
		return old, nil
	}
	return fresh, nil
}

func TestOnlyANewKeyCanBeRecordedWithAnotherResult(t *testing.T) {
	result := func(key, kind, digest, form string, size float64) record {
		return record{
			Step:    "ddpm",
			Version: 2,
			Key:     key,
			Digests: map[string]string{kind: digest},
			Files:   map[string]fingerprint{model.WeightsFile: {Form: form, Size: size}},
		}
	}
	old := result("key", "amd64", "bytes", "form", 1)
	recorded := map[string]record{"a label": old}
	otherChoice := old
	otherChoice.Choices = []string{"a longer training"}
	for complaint, changed := range map[string]record{
		"bytes differ": result("key", "amd64", "other bytes", "form", 1),
		"other values": result("key", "arm64", "other bytes", "form", 1.1),
		"other names":  result("key", "arm64", "other bytes", "other form", 1),
		"it chooses":   otherChoice,
		"its files":    {Step: "ddpm", Version: 2, Key: "key"},
	} {
		_, err := reconcile(changed, recorded)
		Refused(t, err, complaint, "Raise the Version of ddpm to 3")
	}

	both := Must(reconcile(result("key", "arm64", "other bytes", "form", 1+1e-6), recorded))(t)
	Equal(t, "digests of both kinds", both.Digests, map[string]string{"amd64": "bytes", "arm64": "other bytes"})
	Equal(t, "the first fingerprints stay", both.Files, old.Files)
	raised := result("new key", "arm64", "other bytes", "other form", 2)
	Equal(t, "under a new key", Must(reconcile(raised, recorded))(t), raised)
}
