package store

import (
	"regexp"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// openWithout opens the manual's store with keys that MinIO confines to the manual's policy, less one permission.
func openWithout(t *testing.T, server *Service, permission string) *Store {
	policy := regexp.MustCompile(`(?ms)^    \{$.*?^    \}$`).FindString(string(Read(t, "../../docs/buckets.md")))
	Mentions(t, policy, permission)
	quoted := `"` + permission + `"`
	policy = strings.NewReplacer(quoted+", ", "", ", "+quoted, "").Replace(policy)
	issuer := Must(credentials.NewSTSAssumeRole("http://"+server.Address, credentials.STSAssumeRoleOptions{
		AccessKey: AccessKey, SecretKey: SecretKey, Policy: strings.TrimSpace(policy),
	}))(t)
	keys := Must(issuer.GetWithContext(nil))(t)
	awsEnvironment(t, "AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey,
		"AWS_SESSION_TOKEN="+keys.SessionToken, "AWS_ENDPOINT_URL=http://"+server.Address)
	return Must(Open("s3://lab/ldfpg", Options{Cache: t.TempDir()}))(t)
}

// useEveryPermission returns the first error among calls that together need all of the policy.
func useEveryPermission(t *testing.T, s *Store) error {
	ctx := t.Context()
	if err := s.write(ctx, "a/b", []byte("1")); err != nil {
		return err
	}
	if _, err := s.read(ctx, "a/b"); err != nil {
		return err
	}
	if _, err := s.List(ctx, "a"); err != nil {
		return err
	}
	if err := s.Delete(ctx, "a/b"); err != nil {
		return err
	}
	beginUpload(t, s, "ldfpg/a/c")("1")
	uploads, err := s.abandonedUploads(ctx)
	if err != nil {
		return err
	}
	return s.abortUpload(ctx, uploads[0])
}

func TestInteropTheManualsPolicyIsEnoughAndEachMissingPermissionIsNamed(t *testing.T) {
	server := MinIO(t)
	s := openWithout(t, server, "")
	conforms(t, s)
	OK(t, useEveryPermission(t, s))
	for _, needed := range []action{reading, writing, listing, deleting, listingUploads, listingParts, aborting} {
		t.Run(needed.permission, func(t *testing.T) {
			err := useEveryPermission(t, openWithout(t, server, needed.permission))
			Refused(t, err, needed.permission)
			Equal(t, "it is a refusal", IsRefusal(err), true)
		})
	}
}

func TestInteropProbeNamesEachMissingPermission(t *testing.T) {
	server := MinIO(t)
	for _, needed := range []action{reading, writing, listing, deleting} {
		t.Run(needed.permission, func(t *testing.T) {
			Refused(t, openWithout(t, server, needed.permission).Probe(t.Context()), needed.permission)
		})
	}
}
