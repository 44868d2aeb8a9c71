package s3

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAFailedFetchOfKeysMayPassAndShowsNoSecret(t *testing.T) {
	for profile, want := range map[string]string{
		"credential_process = echo SecretAccessKey hunter2\n":  "credential_process did not print keys",
		someRole + "web_identity_token_file = /no/such/file\n": "/no/such/file",
	} {
		home := awstest.Environment(t, "AWS_ENDPOINT_URL="+newCloud(t).url)
		Write(t, home, "config", "[default]\n"+profile)
		mendProfile := func() { Write(t, home, "config", "[default]\n"+ownKeys) }
		ctx, reported := mendWhenReported(t, mendProfile)
		OK(t, callOnce(ctx, t, Options{}))

		cause := *reported
		Refused(t, cause, want, "AWS_PROFILE")
		Equal(t, "it is a refusal", bucket.IsRefusal(cause), true)
		Equal(t, "it passes for a missing object", errors.Is(cause, fs.ErrNotExist), false)
		Equal(t, "the message has the secret", strings.Contains(cause.Error(), "hunter2"), false)
	}
}

func TestKeysThatTheServerCallsExpiredAreFetchedAgain(t *testing.T) {
	home := awstest.Environment(t, "AWS_REGION=north")
	useToken := func(token string) {
		Write(t, home, "credentials", "[default]\n"+ownKeys+"aws_session_token = "+token+"\n")
	}
	address := awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		token := r.Header.Get("X-Amz-Security-Token")
		if token != "new-token" {
			reply := "<Error><Code>ExpiredToken</Code><Message>" + token + " is old</Message></Error>"
			http.Error(w, reply, http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	useToken("old-token")
	ctx, reported := mendWhenReported(t, func() { useToken("new-token") })
	OK(t, callOnce(ctx, t, Options{Endpoint: "http://" + address}))
	Refused(t, *reported, "ExpiredToken (hidden) is old")
}
