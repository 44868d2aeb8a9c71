package store_test

import (
	"context"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAFileIsNoStore(t *testing.T) {
	_, err := store.Open(Write(t, t.TempDir(), "file", ""), store.Options{})
	Refused(t, err, "is a file", "name a folder")
}

func TestAProbeLeavesOnlyTheMarker(t *testing.T) { probeLeavesOnlyTheMarker(t, storetest.InFolder(t)) }

func TestInteropAProbeLeavesOnlyTheMarker(t *testing.T) {
	storetest.OnEachServer(t, probeLeavesOnlyTheMarker)
}

func probeLeavesOnlyTheMarker(t *testing.T, s *store.Store) {
	OK(t, s.Probe(t.Context()))
	buckettest.CheckKeys(t, s.Bucket(), layout.Leases)
	Equal(t, "the marker", buckettest.Get(t, s.Bucket(), layout.MarkerKey), `{"format":1}`+"\n")
}

// unconditional is a bucket that ignores the condition of a Create, as old servers do.
type unconditional struct{ bucket.Bucket }

func (b unconditional) Create(ctx context.Context, key string, content []byte) error {
	return bucket.Write(ctx, b, key, content)
}

func TestAProbeRefusesAStoreWithoutConditionalWrites(t *testing.T) {
	wrap := func(inner bucket.Bucket) bucket.Bucket { return unconditional{inner} }
	s := Must(store.Open(t.TempDir(), store.Options{Wrap: wrap}))(t)
	Refused(t, s.Probe(t.Context()), "If-None-Match", "newer server")
	buckettest.CheckKeys(t, s.Bucket(), layout.Leases)
}

func TestInteropProbeNamesEachMissingPermission(t *testing.T) {
	server := MinIO(t)
	probeWithout := func(t *testing.T, permissions ...string) error {
		awstest.Confine(t, server, "../../docs/buckets.md", permissions...)
		s := Must(store.Open(awstest.ManualsStore, store.Options{}))(t)
		return s.Probe(t.Context())
	}
	OK(t, probeWithout(t))
	for _, permission := range []string{"s3:GetObject", "s3:PutObject", "s3:ListBucket", "s3:DeleteObject"} {
		t.Run(permission, func(t *testing.T) { Refused(t, probeWithout(t, permission), permission) })
	}
}

func TestInteropAProbeWithWrongKeysShowsNoSecret(t *testing.T) {
	const wrongSecret = "another-secret"
	awstest.Environment(t, S3Environment(MinIO(t).Address)...)
	t.Setenv("AWS_SECRET_ACCESS_KEY", wrongSecret)
	s := Must(store.Open("s3://"+BucketName, store.Options{}))(t)
	err := s.Probe(t.Context())
	Refused(t, err, "AWS_*")
	Equal(t, "the message has the key", strings.Contains(err.Error(), wrongSecret), false)
}
