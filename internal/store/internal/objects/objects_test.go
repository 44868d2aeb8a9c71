package objects_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

type note struct {
	Format int
	Value  any
}

func newObjects(t *testing.T) *objects.Store {
	return &objects.Store{Bucket: bucket.Folder{Dir: t.TempDir()}, Location: "here"}
}

func TestARecordKeepsTheDigitsOfItsNumbers(t *testing.T) {
	s := newObjects(t)
	buckettest.Put(t, s, "a", `{"format": 2, "value": 9007199254740993.0}`)
	var read note
	OK(t, s.ReadRecord(t.Context(), "a", &read))
	Equal(t, "the value", fmt.Sprint(read.Value), "9007199254740993.0")
}

func TestANewerRecordIsRefusedAndABrokenOneIsDamaged(t *testing.T) {
	s := newObjects(t)
	buckettest.Put(t, s, "newer", `{"format": 3}`)
	err := s.ReadRecord(t.Context(), "newer", &note{})
	Refused(t, err, "newer in here has format 3, and this release reads up to 2; upgrade ldfpg")
	Equal(t, "it is permanent", step.IsPermanent(err), true)
	Equal(t, "it counts as lost", objects.IsLost(err), false)

	buckettest.Put(t, s, "broken", `{"format": 1`)
	err = s.ReadRecord(t.Context(), "broken", &note{})
	Equal(t, "the broken one is damaged", objects.IsDamaged(err), true)
}

// garbling is a bucket whose downloads have the contents of a list, in turn.
type garbling struct {
	bucket.Bucket
	contents []string
}

func (g *garbling) Open(context.Context, string) (io.ReadCloser, error) {
	next := g.contents[0]
	g.contents = g.contents[1:]
	return io.NopCloser(strings.NewReader(next)), nil
}

func TestWrongContentIsDamageOnlyIfItKeepsComingTheSame(t *testing.T) {
	for contents, want := range map[string]error{
		"bad bad worse worse good": nil,
		"bad worse bad bad":        bucket.ErrDamaged,
		"a b c d e f g h i j k l":  bucket.ErrUnavailable,
	} {
		source := &garbling{contents: strings.Fields(contents)}
		s := &objects.Store{Bucket: source}
		err := s.Verify(t.Context(), "a", digest.Of([]byte("good")))
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", contents, err, want)
		}
		Equal(t, "downloads left of "+contents, len(source.contents), 0)
	}
}
