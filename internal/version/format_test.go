package version_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/version"
	"github.com/ldfpg/ldfpg/step"
)

func TestOnlyANewerFormatIsRefused(t *testing.T) {
	for _, found := range []int{1, 2} {
		if err := version.CheckFormat("a.json", found, 2); err != nil {
			t.Errorf("format %d: %v", found, err)
		}
	}
	err := version.CheckFormat("a.json", 3, 2)
	if !step.IsPermanent(err) {
		t.Fatalf("got %v, want an error that is not retried", err)
	}
	want := "a.json has format 3, and this release reads up to 2; upgrade ldfpg"
	if diff := cmp.Diff(want, err.Error()); diff != "" {
		t.Error(diff)
	}
}
