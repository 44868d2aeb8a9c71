package s3

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// cloud is a mock of S3 and of every service that gives keys. Each of those gives a key with its
// own name, so that the signature of a request to S3 shows where its keys came from.
type cloud struct {
	url    string
	expiry time.Time
	// signer has the key and region of the latest request to S3.
	signer atomic.Value
	// metadataRequests counts the requests to EC2's service.
	metadataRequests atomic.Int32
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{expiry: time.Now().Add(time.Hour).UTC()}
	c.url = "http://" + awstest.Serve(t, c.serve)
	return c
}

// The replies of the services that give keys.
const (
	stsReply = `<%[1]sResponse><%[1]sResult><Credentials>
		<AccessKeyId>%[1]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
		<SessionToken>t</SessionToken><Expiration>%[2]s</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`
	ssoReply = `{"roleCredentials":
		{"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": %d}}`
	keysReply = `{"Code": "Success",
		"AccessKeyId": %q, "SecretAccessKey": "s", "Token": "t", "Expiration": %q}`
)

func (c *cloud) serve(w http.ResponseWriter, r *http.Request) {
	expiry := c.expiry.Format(time.RFC3339)
	requested := r.URL.Path
	switch {
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, stsReply, r.FormValue("Action"), expiry)
	case requested == "/federation/credentials":
		fmt.Fprintf(w, ssoReply, c.expiry.UnixMilli())
	case requested == "/container":
		fmt.Fprintf(w, keysReply, "container", expiry)
	case strings.HasSuffix(requested, "/security-credentials/name"):
		fmt.Fprintf(w, keysReply, "machine", expiry)
	case strings.HasPrefix(requested, "/latest/"):
		c.metadataRequests.Add(1)
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		fmt.Fprint(w, "name")
	case r.URL.Query().Has("location"):
		fmt.Fprint(w, "<LocationConstraint>asked</LocationConstraint>")
	default:
		key, region := signerOf(r)
		c.signer.Store(key + " in " + region)
		w.WriteHeader(http.StatusNoContent)
	}
}

// signedBy makes one call to a newly opened bucket, and returns who signed it.
func (c *cloud) signedBy(t *testing.T, options Options) string {
	c.signer.Store("nobody")
	OK(t, callOnce(t.Context(), t, options))
	return c.signer.Load().(string)
}

// callOnce opens a bucket with the present settings, and makes one call to it.
func callOnce(ctx context.Context, t *testing.T, options Options) error {
	return openRetried(t, "s3://"+BucketName, options).Delete(ctx, "a")
}

var signature = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/`)

func signerOf(r *http.Request) (key, region string) {
	found := signature.FindStringSubmatch(r.Header.Get("Authorization"))
	if found == nil {
		return "", ""
	}
	return found[1], found[2]
}
