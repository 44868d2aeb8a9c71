package digest_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// ofABC is the SHA-256 of "abc", the first example of the standard.
const ofABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestBytesAndAFileHaveTheStandardsDigest(t *testing.T) {
	Equal(t, "of bytes", digest.Of([]byte("abc")), ofABC)

	sum, size, err := digest.OfFile(Write(t, t.TempDir(), "file", "abc"))
	OK(t, err)
	Equal(t, "of a file", sum, ofABC)
	Equal(t, "its size", size, 3)
}

func TestAReadThatBreaksOffGivesNoDigest(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(errors.New("a bad sector")))
	sum, _, err := digest.OfReader(broken)
	Refused(t, err, "a bad sector")
	Equal(t, "the digest", sum, "")
}
