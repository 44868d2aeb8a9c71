// Package storetest opens and fills stores for the tests of their parts.
package storetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// InFolder opens a store in an empty folder.
func InFolder(t *testing.T) *store.Store {
	return Must(store.Open(t.TempDir(), store.Options{}))(t)
}

// InS3 opens a store on the S3 server at an address.
func InS3(t *testing.T, address string, options store.Options) *store.Store {
	awstest.Environment(t, S3Environment(address)...)
	return Must(store.Open("s3://"+BucketName+"/some/prefix", options))(t)
}

// OnEachServer runs a test on an empty store in each real S3 server.
func OnEachServer(t *testing.T, test func(*testing.T, *store.Store)) {
	awstest.OnEachServer(t, func(t *testing.T, server *Service) {
		test(t, InS3(t, server.Address, store.Options{Cache: t.TempDir(), CacheBytes: 1 << 20}))
	})
}

// At returns an address, or any other digest, for a word.
func At(word string) string { return digest.Of([]byte(word)) }

// Outputs returns a folder with the files a.txt and deep/b.txt, which have the same content.
func Outputs(t *testing.T, content string) string {
	dir := t.TempDir()
	Write(t, dir, "a.txt", content)
	Write(t, dir, "deep/b.txt", content)
	return dir
}

// Commit stores an artifact for a word, made from those of other words. The word is also its
// step, and the content of its Outputs.
func Commit(t *testing.T, s *store.Store, word string, inputs ...string) *artifacts.Manifest {
	t.Helper()
	m := artifacts.Manifest{Address: At(word), Step: word, Inputs: map[string]string{}}
	for _, input := range inputs {
		m.Inputs[input] = At(input)
	}
	return Must(s.Artifacts.Commit(t.Context(), m, Outputs(t, word)))(t)
}

// SaveCheckpoint stores a checkpoint at a word's address.
func SaveCheckpoint(t *testing.T, s *store.Store, word string, update int) {
	t.Helper()
	checkpoint := checkpoints.Checkpoint{Update: update, Data: []byte("state")}
	OK(t, s.Checkpoints.Save(t.Context(), At(word), checkpoint))
}

// KeyOf returns the key of an artifact's file.
func KeyOf(m *artifacts.Manifest, name string) string {
	return layout.AttemptFolder(m.Address, m.Attempt) + "/" + name
}

// Age makes all that a store in a folder holds two days old.
func Age(t *testing.T, s *store.Store) {
	t.Helper()
	then := time.Now().Add(-48 * time.Hour)
	err := filepath.WalkDir(s.Location, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, then)
	})
	OK(t, err)
}

// Warnings returns the list to which a store's warnings go from now on.
func Warnings(s *store.Store) *[]string {
	var warnings []string
	s.Warn = func(message string) { warnings = append(warnings, message) }
	return &warnings
}

// Same fails, and shows the difference, unless two structured values are equal.
func Same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
