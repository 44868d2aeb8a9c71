package store

import (
	"context"
	"crypto/sha1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// If a fault sent a request anywhere but to loopback, it would end at this proxy. Go reads the variables only once.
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

// awsEnvironment replaces the user's AWS settings by some variables, and returns an empty home.
func awsEnvironment(t *testing.T, variables ...string) (home string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "MINIO_") {
			t.Setenv(name, "") // so that it comes back
			OK(t, os.Unsetenv(name))
		}
	}
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+mockServer(t, func(http.ResponseWriter, *http.Request) {
		t.Error("the metadata service was asked")
	}))
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	return home
}

// cloud is a mock of S3 and of every service that gives keys. Each of those gives a key with its own name.
type cloud struct {
	url      string
	signer   atomic.Value // the key and region of the latest request to S3
	metadata atomic.Int32 // requests to EC2's service
}

var signature = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/`)

func signerOf(r *http.Request) (key, region string) {
	found := signature.FindStringSubmatch(r.Header.Get("Authorization"))
	if found == nil {
		return "", ""
	}
	return found[1], found[2]
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{}
	later := time.Now().Add(time.Hour).UTC()
	jsonKeys := `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "t", "Expiration": %q}`
	c.url = "http://" + mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case r.Method == http.MethodPost:
			fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[1]s</AccessKeyId>
				<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%[2]s</Expiration>
				</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), later.Format(time.RFC3339))
		case path == "/federation/credentials":
			fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t",
				"expiration": %d}}`, later.UnixMilli())
		case path == "/container":
			fmt.Fprintf(w, jsonKeys, "container", later.Format(time.RFC3339))
		case strings.HasSuffix(path, "/security-credentials/name"):
			fmt.Fprintf(w, jsonKeys, "machine", later.Format(time.RFC3339))
		case strings.HasPrefix(path, "/latest/"):
			c.metadata.Add(1)
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			fmt.Fprint(w, "name")
		case r.URL.Query().Has("location"):
			fmt.Fprint(w, "<LocationConstraint>asked</LocationConstraint>")
		default:
			key, region := signerOf(r)
			c.signer.Store(key + " in " + region)
			w.WriteHeader(http.StatusNoContent)
		}
	})
	return c
}

// signedBy makes one call to a new store, and returns who signed it.
func (c *cloud) signedBy(t *testing.T, options Options) any {
	c.signer.Store("nobody")
	OK(t, Must(Open("s3://lab", options))(t).Delete(t.Context(), "a"))
	return c.signer.Load()
}

const (
	ownKeys  = "aws_access_key_id = own\naws_secret_access_key = hunter2\n"
	someRole = "role_arn = arn:aws:iam::123456789012:role/lab\n"
)

func TestEachKindOfProfileReachesItsOwnServer(t *testing.T) {
	const campus, base = "[profile lab]\nendpoint_url = URL\n", "source_profile = base\n[profile base]\n"
	for name, c := range map[string]struct{ config, credentials, variables, want string }{
		"keys and a region": {
			config: campus + "region = north\n", credentials: "[lab]\n" + ownKeys, want: "own in north",
		},
		"all in the keys' file": {credentials: "[lab]\nendpoint_url = URL\n" + ownKeys, want: "own in asked"},
		"indented under s3": {
			config: "[profile lab]\n" + ownKeys + "s3 =\n  endpoint_url = URL\n", want: "own in asked",
		},
		"a section without title": {
			config: "[lab]\nendpoint_url = URL\n", credentials: "[lab]\n" + ownKeys, want: "own in asked",
		},
		"a role": {config: campus + someRole + base + ownKeys, want: "AssumeRole in asked"},
		"a role at its source's server": {
			config: "[profile lab]\n" + someRole + base + ownKeys + "endpoint_url = URL\n", want: "AssumeRole in asked",
		},
		"a role and a service for S3": {
			config: "[profile lab]\nservices = x\n" + someRole + base + ownKeys +
				"[services x]\ns3 =\n  endpoint_url = URL\n",
			want: "AssumeRole in asked",
		},
		"a role and both services": {
			config: "[profile lab]\nendpoint_url = WRONG\nservices = x\n" + someRole + base + ownKeys +
				"[services x]\ns3 =\n  endpoint_url = URL\nsts =\n  endpoint_url = URL\n",
			want: "AssumeRole in asked",
		},
		"a role and a variable": {
			config:    "[profile lab]\nendpoint_url = WRONG\nregion = north\n" + someRole + base + ownKeys,
			variables: "AWS_ENDPOINT_URL=URL AWS_REGION=south", want: "AssumeRole in south",
		},
		"a process": {config: campus + "credential_process = cat DIR/printed\n", want: "process in asked"},
		"a web identity": {
			config: campus + someRole + "web_identity_token_file = DIR/printed\n",
			want:   "AssumeRoleWithWebIdentity in asked",
		},
		"SSO": {
			config: campus + "sso_session = x\nsso_account_id = 1\nsso_role_name = lab\n" +
				"[sso-session x]\nsso_region = north\nsso_start_url = URL\n",
			variables: "AWS_ENDPOINT_URL_SSO=URL AWS_ENDPOINT_URL_SSO_OIDC=URL", want: "sso in asked",
		},
		"a container's named service": {
			config: campus, variables: "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/container", want: "container in asked",
		},
		"MinIO's variables": {
			config: campus + ownKeys, variables: "MINIO_ACCESS_KEY=minio MINIO_SECRET_KEY=s", want: "minio in asked",
		},
		"AWS's variables": {
			config: campus + ownKeys + "defaults_mode = auto\n", want: "aws in asked",
			variables: "MINIO_ROOT_USER=minio MINIO_ROOT_PASSWORD=s AWS_ACCESS_KEY_ID=aws AWS_SECRET_ACCESS_KEY=s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			mock, dir := newCloud(t), t.TempDir()
			wrong := mockServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the wrong server was asked") })
			fill := strings.NewReplacer("= URL", "= "+mock.url, "=URL", "="+mock.url,
				"WRONG", "http://"+wrong, "DIR", dir).Replace
			home := awsEnvironment(t, strings.Fields("AWS_PROFILE=lab "+fill(c.variables))...)
			Write(t, home, "config", fill(c.config))
			Write(t, home, "credentials", fill(c.credentials))
			Write(t, dir, "printed", `{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}`)
			login := fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("x")))
			Write(t, home, login, `{"accessToken": "t", "expiresAt": "2200-01-01T00:00:00Z"}`)
			Equal[any](t, "the signer", mock.signedBy(t, Options{}), c.want)
		})
	}
}

func TestTheFlagComesBeforeTheEnvironmentAndTheProfile(t *testing.T) {
	mock := newCloud(t)
	wrong := "http://" + mockServer(t, func(http.ResponseWriter, *http.Request) {
		t.Error("the wrong server was asked")
	})
	home := awsEnvironment(t, "AWS_ENDPOINT_URL="+wrong, "AWS_ENDPOINT_URL_S3="+wrong)
	Write(t, home, "config", "[default]\nendpoint_url = "+wrong+"\n"+someRole+
		"source_profile = base\n[profile base]\n"+ownKeys)
	Equal[any](t, "the signer", mock.signedBy(t, Options{Endpoint: mock.url}), "AssumeRole in asked")
}

func TestTheMetadataServiceIsAskedOnlyWithTheFlag(t *testing.T) {
	for config, want := range map[string]string{
		"": "machine in asked",
		"[default]\n" + someRole + "credential_source = Ec2InstanceMetadata\n": "AssumeRole in asked",
	} {
		mock := newCloud(t)
		home := awsEnvironment(t, "AWS_ENDPOINT_URL="+mock.url, "AWS_EC2_METADATA_SERVICE_ENDPOINT="+mock.url,
			"AWS_DEFAULTS_MODE=auto")
		Write(t, home, "config", config)
		_, err := Open("s3://lab", Options{})
		Refused(t, err, "no keys", "--instance-role")
		Equal(t, "requests without the flag", mock.metadata.Load(), 0)
		Equal[any](t, "the signer with it", mock.signedBy(t, Options{InstanceRole: true}), want)
	}
}

// containerKeys stands for the SDK's client of a container's key service, and can ask nobody.
type containerKeys struct{ aws.AnonymousCredentials }

func (containerKeys) ProviderSources() []aws.CredentialSource {
	return []aws.CredentialSource{aws.CredentialSourceHTTP}
}

func TestAContainersUnnamedServiceNeedsTheFlag(t *testing.T) {
	awsEnvironment(t, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/keys")
	_, err := chooseKeys(containerKeys{}, config.EnvConfig{}, false)
	Refused(t, err, "--instance-role")
	Must(chooseKeys(containerKeys{}, config.EnvConfig{}, true))(t)
}

func TestAWrongProfileIsRefusedAtOnce(t *testing.T) {
	for config, want := range map[string]string{
		"[profile other]\n" + ownKeys:                                   "AWS_PROFILE",
		"[profile lab]\nservices = typo\n" + ownKeys:                    "[services typo]",
		"[profile lab]\nendpoint_url = s3.example.org\n" + ownKeys:      "https://host:9000",
		"[profile lab]\nendpoint_url = http://me:hunter2@x\n" + ownKeys: "no keys in them",
	} {
		Write(t, awsEnvironment(t, "AWS_PROFILE=lab"), "config", config)
		_, err := Open("s3://lab", Options{})
		Refused(t, err, want)
		Equal(t, "it is bad input", step.IsBadInput(err), true)
		Equal(t, "the message has the secret", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestAFailedFetchOfKeysMayPassAndShowsNoSecret(t *testing.T) {
	for config, want := range map[string]string{
		"credential_process = echo SecretAccessKey hunter2\n":  "credential_process did not print keys",
		someRole + "web_identity_token_file = /no/such/file\n": "/no/such/file",
	} {
		home := awsEnvironment(t, "AWS_ENDPOINT_URL="+newCloud(t).url)
		Write(t, home, "config", "[default]\n"+config)
		var reported error
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		ctx = Enduring(ctx, onWaiting(func(cause error) {
			reported = cause
			Write(t, home, "config", "[default]\n"+ownKeys)
		}))
		OK(t, Must(Open("s3://lab", Options{}))(t).Delete(ctx, "a"))
		Refused(t, reported, want, "AWS_PROFILE")
		Equal(t, "it is a refusal", IsRefusal(reported), true)
		Equal(t, "it passes for a missing object", errors.Is(reported, fs.ErrNotExist), false)
		Equal(t, "the message has the secret", strings.Contains(reported.Error(), "hunter2"), false)
	}
}

func TestKeysThatTheServerCallsExpiredAreFetchedAgain(t *testing.T) {
	home := awsEnvironment(t, "AWS_REGION=north")
	Write(t, home, "credentials", "[default]\n"+ownKeys+"aws_session_token = old-token\n")
	address := mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("X-Amz-Security-Token"); token != "new-token" {
			http.Error(w, "<Error><Code>ExpiredToken</Code><Message>"+token+" is old</Message></Error>",
				http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	var reported error
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx = Enduring(ctx, onWaiting(func(cause error) {
		reported = cause
		Write(t, home, "credentials", "[default]\n"+ownKeys+"aws_session_token = new-token\n")
	}))
	OK(t, Must(Open("s3://lab", Options{Endpoint: "http://" + address}))(t).Delete(ctx, "a"))
	Refused(t, reported, "ExpiredToken (hidden) is old")
}

func TestAProfilesRegionGivesWayToTheBuckets(t *testing.T) {
	address := mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		if _, region := signerOf(r); region != "south" {
			w.Header().Set("X-Amz-Bucket-Region", "south")
			S3Error(w, http.StatusMovedPermanently, "PermanentRedirect")
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	Write(t, awsEnvironment(t, "AWS_ENDPOINT_URL=http://"+address), "config", "[default]\nregion = north\n"+ownKeys)
	OK(t, Must(Open("s3://lab", Options{}))(t).Delete(t.Context(), "a"))
}

func TestAProfileNamesAPrivateAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	home := awsEnvironment(t, "AWS_ENDPOINT_URL="+server.URL, "AWS_REGION=north")
	authority := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	bundle := Write(t, home, "ca.pem", pem.EncodeToMemory(authority))
	Write(t, home, "config", "[default]\nca_bundle = "+bundle+"\n"+ownKeys)
	OK(t, Must(Open("s3://lab", Options{}))(t).Delete(t.Context(), "a"))
}

func TestInteropAProfileAssumesARoleAtMinIO(t *testing.T) {
	server := MinIO(t)
	Write(t, awsEnvironment(t, "AWS_PROFILE=lab"), "config", fmt.Sprintf(
		"[profile lab]\n%ssource_profile = campus\n[profile campus]\nendpoint_url = http://%s\n"+
			"aws_access_key_id = %s\naws_secret_access_key = %s\n", someRole, server.Address, AccessKey, SecretKey))
	s := Must(Open("s3://"+BucketName, Options{}))(t)
	OK(t, s.Probe(t.Context()))
	Equal(t, "the keys are temporary", s.remote.keys.latest.SessionToken != "", true)
}
