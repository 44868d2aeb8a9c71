package s3

import (
	"crypto/sha1"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// Pieces of profiles. URL stands for the mock cloud, WRONG for a server that must not be asked,
// and PRINTED for a file with keys as a credential_process prints them.
const (
	ownKeys  = "aws_access_key_id = own\naws_secret_access_key = hunter2\n"
	someRole = "role_arn = arn:aws:iam::123456789012:role/lab\n"
	lab      = "[profile lab]\n"
	atCloud  = "endpoint_url = URL\n"
	atWrong  = "endpoint_url = WRONG\n"
	// roleOfBase ends one profile with a role, and begins the profile whose keys assume it.
	roleOfBase = someRole + "source_profile = base\n[profile base]\n" + ownKeys
)

// profileCase is a set-up with the profile "lab", and the key and region that must sign under it.
type profileCase struct {
	config      string
	credentials string
	variables   string
	want        string
}

var profileCases = map[string]profileCase{
	"keys and a region": {
		config:      lab + atCloud + "region = north\n",
		credentials: "[lab]\n" + ownKeys,
		want:        "own in north",
	},
	"all in the keys' file": {
		credentials: "[lab]\n" + atCloud + ownKeys,
		want:        "own in asked",
	},
	"indented under s3": {
		config: lab + ownKeys + "s3 =\n  " + atCloud,
		want:   "own in asked",
	},
	"a section without title": {
		config:      "[lab]\n" + atCloud,
		credentials: "[lab]\n" + ownKeys,
		want:        "own in asked",
	},
	"a role": {
		config: lab + atCloud + roleOfBase,
		want:   "AssumeRole in asked",
	},
	"a role at its source's server": {
		config: lab + roleOfBase + atCloud,
		want:   "AssumeRole in asked",
	},
	"a role and a service for S3": {
		config: lab + "services = x\n" + roleOfBase + "[services x]\ns3 =\n  " + atCloud,
		want:   "AssumeRole in asked",
	},
	"a role and both services": {
		config: lab + atWrong + "services = x\n" + roleOfBase +
			"[services x]\ns3 =\n  " + atCloud + "sts =\n  " + atCloud,
		want: "AssumeRole in asked",
	},
	"a role and a variable": {
		config:    lab + atWrong + "region = north\n" + roleOfBase,
		variables: "AWS_ENDPOINT_URL=URL AWS_REGION=south",
		want:      "AssumeRole in south",
	},
	"a process": {
		config: lab + atCloud + "credential_process = cat PRINTED\n",
		want:   "process in asked",
	},
	"a web identity": {
		config: lab + atCloud + someRole + "web_identity_token_file = PRINTED\n",
		want:   "AssumeRoleWithWebIdentity in asked",
	},
	"SSO": {
		config: lab + atCloud + "sso_session = x\nsso_account_id = 1\nsso_role_name = lab\n" +
			"[sso-session x]\nsso_region = north\nsso_start_url = URL\n",
		variables: "AWS_ENDPOINT_URL_SSO=URL AWS_ENDPOINT_URL_SSO_OIDC=URL",
		want:      "sso in asked",
	},
	"a container's named service": {
		config:    lab + atCloud,
		variables: "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/container",
		want:      "container in asked",
	},
	"MinIO's variables": {
		config:    lab + atCloud + ownKeys,
		variables: "MINIO_ACCESS_KEY=minio MINIO_SECRET_KEY=s",
		want:      "minio in asked",
	},
	"AWS's variables": {
		config: lab + atCloud + ownKeys + "defaults_mode = auto\n",
		variables: "MINIO_ROOT_USER=minio MINIO_ROOT_PASSWORD=s " +
			"AWS_ACCESS_KEY_ID=aws AWS_SECRET_ACCESS_KEY=s",
		want: "aws in asked",
	},
}

func (c profileCase) setUp(t *testing.T, mock *cloud) {
	const printedKeys = `{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}`
	filled := strings.NewReplacer(
		"= URL", "= "+mock.url,
		"=URL", "="+mock.url,
		"WRONG", awstest.Unasked(t, "the wrong server"),
		"PRINTED", Write(t, t.TempDir(), "printed", printedKeys),
	).Replace
	home := awstest.Environment(t, strings.Fields(filled(c.variables))...)
	t.Setenv("AWS_PROFILE", "lab")
	Write(t, home, "config", filled(c.config))
	Write(t, home, "credentials", filled(c.credentials))

	// This is what "aws sso login" leaves for the session x.
	login := fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("x")))
	Write(t, home, login, `{"accessToken": "t", "expiresAt": "2200-01-01T00:00:00Z"}`)
}

func TestEachKindOfProfileReachesItsOwnServer(t *testing.T) {
	for name, c := range profileCases {
		t.Run(name, func(t *testing.T) {
			mock := newCloud(t)
			c.setUp(t, mock)
			Equal(t, "the signer", mock.signedBy(t, Options{}), c.want)
		})
	}
}

func TestTheFlagComesBeforeTheEnvironmentAndTheProfile(t *testing.T) {
	mock := newCloud(t)
	wrong := awstest.Unasked(t, "the wrong server")
	home := awstest.Environment(t, "AWS_ENDPOINT_URL="+wrong, "AWS_ENDPOINT_URL_S3="+wrong)
	Write(t, home, "config", "[default]\nendpoint_url = "+wrong+"\n"+roleOfBase)
	Equal(t, "the signer", mock.signedBy(t, Options{Endpoint: mock.url}), "AssumeRole in asked")
}

func TestTheMetadataServiceIsAskedOnlyWithTheFlag(t *testing.T) {
	const roleOfMachine = "[default]\n" + someRole + "credential_source = Ec2InstanceMetadata\n"
	signers := map[string]string{"": "machine in asked", roleOfMachine: "AssumeRole in asked"}
	for profile, want := range signers {
		mock := newCloud(t)
		home := awstest.Environment(t,
			"AWS_ENDPOINT_URL="+mock.url,
			"AWS_EC2_METADATA_SERVICE_ENDPOINT="+mock.url,
			"AWS_DEFAULTS_MODE=auto",
		)
		Write(t, home, "config", profile)
		_, err := Open("s3://lab", Options{})
		Refused(t, err, "no keys", "--instance-role")
		Equal(t, "requests without the flag", mock.metadataRequests.Load(), 0)
		Equal(t, "the signer with it", mock.signedBy(t, Options{InstanceRole: true}), want)
	}
}

// containerKeys stands for the SDK's client of a container's key service, and can ask nobody.
type containerKeys struct{ aws.AnonymousCredentials }

func (containerKeys) ProviderSources() []aws.CredentialSource {
	return []aws.CredentialSource{aws.CredentialSourceHTTP}
}

func TestAContainersUnnamedServiceNeedsTheFlag(t *testing.T) {
	awstest.Environment(t, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/keys")
	_, err := chooseKeys(containerKeys{}, config.EnvConfig{}, false)
	Refused(t, err, "--instance-role")
	Must(chooseKeys(containerKeys{}, config.EnvConfig{}, true))(t)
}

func TestAWrongProfileIsRefusedAtOnce(t *testing.T) {
	for profile, want := range map[string]string{
		"[profile other]\n":                          "AWS_PROFILE",
		lab + "services = typo\n":                    "[services typo]",
		lab + "endpoint_url = s3.example.org\n":      "https://host:9000",
		lab + "endpoint_url = http://me:hunter2@x\n": "no keys in them",
	} {
		home := awstest.Environment(t, "AWS_PROFILE=lab")
		Write(t, home, "config", profile+ownKeys)
		_, err := Open("s3://lab", Options{})
		Refused(t, err, want)
		Equal(t, "it is bad input", step.IsBadInput(err), true)
		Equal(t, "the message has the secret", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestAProfilesRegionGivesWayToTheBuckets(t *testing.T) {
	address := awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, region := signerOf(r); region != "south" {
			w.Header().Set("X-Amz-Bucket-Region", "south")
			S3Error(w, http.StatusMovedPermanently, "PermanentRedirect")
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	home := awstest.Environment(t, "AWS_ENDPOINT_URL=http://"+address)
	Write(t, home, "config", "[default]\nregion = north\n"+ownKeys)
	OK(t, callOnce(t.Context(), t, Options{}))
}

func TestAProfileNamesAPrivateAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	home := awstest.Environment(t, "AWS_ENDPOINT_URL="+server.URL, "AWS_REGION=north")
	authority := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	bundle := Write(t, home, "ca.pem", pem.EncodeToMemory(authority))
	Write(t, home, "config", "[default]\nca_bundle = "+bundle+"\n"+ownKeys)
	OK(t, callOnce(t.Context(), t, Options{}))
}

func TestInteropAProfileAssumesARoleAtMinIO(t *testing.T) {
	server := MinIO(t)
	campus := "[profile campus]\n" +
		"endpoint_url = http://" + server.Address + "\n" +
		"aws_access_key_id = " + AccessKey + "\n" +
		"aws_secret_access_key = " + SecretKey + "\n"
	home := awstest.Environment(t, "AWS_PROFILE=lab")
	Write(t, home, "config", lab+someRole+"source_profile = campus\n"+campus)

	b := openRetried(t, "s3://"+BucketName, Options{})
	buckettest.Run(t, b)
	Equal(t, "the keys are temporary", b.inner.keys.latest.SessionToken != "", true)
}
