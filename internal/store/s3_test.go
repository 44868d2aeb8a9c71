package store

import (
	"errors"
	"os"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func openBucket(t *testing.T, address string, cacheBytes int64) *Store {
	awsEnvironment(t, S3Environment(address)...)
	return Must(Open("s3://"+BucketName+"/some/prefix", Options{Endpoint: "http://" + address, Cache: t.TempDir(), CacheBytes: cacheBytes}))(t)
}

func TestInteropMinIOConforms(t *testing.T) { conforms(t, openBucket(t, MinIO(t).Address, 1<<20)) }

func TestInteropSeaweedFSConforms(t *testing.T) {
	conforms(t, openBucket(t, SeaweedFS(t).Address, 1<<20))
}

func TestInteropDownloadsAreCheckedAndTheCacheIsBounded(t *testing.T) {
	server := MinIO(t)
	faults, ctx := NewFaults(t, server), t.Context()
	s, content := openBucket(t, faults.Address, 5000), strings.Repeat("x", 1000)
	OK(t, s.SaveCheckpoint(ctx, at("a"), Checkpoint{Step: 7, Data: []byte(content)}))
	faults.Cuts.Store(4)
	Equal(t, "a checkpoint that was cut short four times", string(Must(s.LoadCheckpoint(ctx, at("a")))(t).Data), content)

	var held []Local
	for _, address := range []string{"a", "b", "c", "d"} {
		m := Must(s.Commit(ctx, Manifest{Address: address}, outputs(t, content)))(t)
		faults.Cuts.Store(2)
		held = append(held, Must(s.Fetch(ctx, m))(t))
		Equal(t, "cuts left", faults.Cuts.Load() <= 0, true)
	}
	for _, local := range held {
		Equal(t, "a file in use stays, past the limit", string(Read(t, local.Dir, "deep/b.txt")), content)
		OK(t, local.Close())
	}
	Equal(t, "folders in the cache", len(Must(os.ReadDir(s.remote.cache.dir))(t)), 2)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
	err := Must(Open("s3://"+BucketName, Options{}))(t).Probe(ctx)
	Refused(t, err, "AWS_*")
	Equal(t, "the message has the key", strings.Contains(err.Error(), "another-secret"), false)
}

func TestALocationHoldsNoSecretAndNeedsKeys(t *testing.T) {
	awsEnvironment(t)
	for location, want := range map[string]string{"s3://me:hunter2@lab/x": "s3://BUCKET/PREFIX", "gs://lab": "s3://BUCKET", "s3://lab/a/../..": "s3://BUCKET", "s3://lab": "no keys"} {
		_, err := Open(location, Options{Endpoint: "http://127.0.0.1:1"})
		Refused(t, err, want)
		Equal(t, "the message has the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestInteropAFullCacheIsNoOutageOfTheStore(t *testing.T) {
	disk := NewDisk(t, 1)
	if disk == nil {
		t.Skip("no disk can be mounted")
	}
	address := MinIO(t).Address
	m := Must(openBucket(t, address, 1<<30).Commit(t.Context(), Manifest{Address: at("a")}, outputs(t, strings.Repeat("x", 2<<20))))(t)
	s := Must(Open("s3://"+BucketName+"/some/prefix", Options{Endpoint: "http://" + address, Cache: disk.Dir, CacheBytes: 1 << 30}))(t)
	_, err := s.Fetch(t.Context(), m)
	Equal(t, "full, and unavailable", []bool{IsFull(err), errors.Is(err, ErrUnavailable)}, []bool{true, false})
}
