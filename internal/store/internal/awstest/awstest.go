// Package awstest gives tests their own AWS settings, and keeps their requests on loopback.
package awstest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// If a fault sent a request anywhere but to loopback, it would end at this proxy. Go reads the
// variables only once, so they are set before any test starts.
func init() {
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "tests stay on loopback", http.StatusBadGateway)
	}))
	proxies := map[string]string{"HTTP_PROXY": trap.URL, "HTTPS_PROXY": trap.URL, "NO_PROXY": "localhost"}
	for name, value := range proxies {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}

// Serve starts a mock on loopback, and returns its address.
func Serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Unasked returns the URL of a mock that fails the test if it gets a request.
func Unasked(t *testing.T, what string) string {
	fail := func(http.ResponseWriter, *http.Request) { t.Error(what, "was asked") }
	return "http://" + Serve(t, fail)
}

// Environment replaces the user's AWS settings by some variables, each as NAME=value. It returns an
// empty home, where the files "config" and "credentials" are looked for.
func Environment(t *testing.T, variables ...string) (home string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "MINIO_") {
			t.Setenv(name, "") // This makes the variable come back after the test.
			OK(t, os.Unsetenv(name))
		}
	}
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", Unasked(t, "the metadata service"))
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return home
}

// OnEachServer runs a test on each real S3 server.
func OnEachServer(t *testing.T, test func(t *testing.T, server *Service)) {
	t.Run("MinIO", func(t *testing.T) { test(t, MinIO(t)) })
	t.Run("SeaweedFS", func(t *testing.T) { test(t, SeaweedFS(t)) })
}

// ManualsStore is the store that the policy in the manual is for.
const ManualsStore = "s3://lab/ldfpg"

var indentedJSON = regexp.MustCompile(`(?ms)^    \{$.*?^    \}$`)

// Confine sets up keys that MinIO confines to the policy in a page of the manual, less some
// permissions.
func Confine(t *testing.T, server *Service, page string, without ...string) {
	policy := indentedJSON.FindString(string(Read(t, page)))
	Mentions(t, policy, `"Statement"`)
	for _, permission := range without {
		Mentions(t, policy, permission)
		quoted := `"` + permission + `"`
		policy = strings.NewReplacer(quoted+", ", "", ", "+quoted, "").Replace(policy)
	}
	endpoint := "http://" + server.Address
	role := credentials.STSAssumeRoleOptions{
		AccessKey: AccessKey,
		SecretKey: SecretKey,
		Policy:    strings.TrimSpace(policy),
	}
	issuer := Must(credentials.NewSTSAssumeRole(endpoint, role))(t)
	keys := Must(issuer.GetWithContext(nil))(t)
	Environment(t,
		"AWS_ENDPOINT_URL="+endpoint,
		"AWS_ACCESS_KEY_ID="+keys.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey,
		"AWS_SESSION_TOKEN="+keys.SessionToken,
	)
}
