package s3

import (
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// openWithout opens the manual's store with keys that have its policy, less some permissions.
func openWithout(t *testing.T, server *Service, permissions ...string) retried {
	awstest.Confine(t, server, "../../../docs/buckets.md", permissions...)
	return openRetried(t, awstest.ManualsStore, Options{})
}

// useEveryPermission returns the first error among calls that together need all of the policy.
func useEveryPermission(t *testing.T, b retried) error {
	ctx := t.Context()
	if err := bucket.Write(ctx, b, "a/b", []byte("1")); err != nil {
		return err
	}
	if _, err := bucket.Read(ctx, b, "a/b"); err != nil {
		return err
	}
	if _, err := b.List(ctx, "a"); err != nil {
		return err
	}
	if err := b.Delete(ctx, "a/b"); err != nil {
		return err
	}
	addPart := beginUpload(t, b.inner, "ldfpg/a/c")
	addPart("1")
	uploads, err := b.inner.ListUploads(ctx)
	if err != nil {
		return err
	}
	return b.inner.AbortUpload(ctx, uploads[0])
}

func TestInteropTheManualsPolicyIsEnoughAndEachMissingPermissionIsNamed(t *testing.T) {
	server := MinIO(t)
	b := openWithout(t, server)
	buckettest.Run(t, b)
	OK(t, useEveryPermission(t, b))

	actions := []action{reading, writing, listing, deleting, listingUploads, listingParts, aborting}
	for _, needed := range actions {
		t.Run(needed.permission, func(t *testing.T) {
			err := useEveryPermission(t, openWithout(t, server, needed.permission))
			Refused(t, err, needed.permission)
			Equal(t, "it is a refusal", bucket.IsRefusal(err), true)
		})
	}
}
