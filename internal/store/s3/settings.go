package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awscredentials "github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// settings are what the flags, the environment and the AWS profile say, in that order.
type settings struct {
	endpoint    *url.URL
	region      string         // It is empty if none is named.
	authorities *x509.CertPool // It is nil for the system's.
	keys        aws.CredentialsProvider
}

// loadSettings reads variables and files. It asks no server, and runs no credential_process.
func loadSettings(options Options) (settings, error) {
	roles := &roleServer{}
	loaded, err := config.LoadDefaultConfig(context.Background(), loaderOptions(options, roles)...)
	if err != nil {
		const advice = "check AWS_PROFILE and ~/.aws/config"
		return settings{}, fmt.Errorf("the AWS settings cannot be used: %w; %s", err, advice)
	}
	named := sourcesOf(loaded, options.Endpoint)
	endpoint, err := named.s3Endpoint()
	if err != nil {
		return settings{}, err
	}
	// The loader's clients need this only when they fetch keys, so it is not too late.
	roles.endpoint, err = named.stsEndpoint(endpoint)
	if err != nil {
		return settings{}, err
	}
	keys, err := chooseKeys(loaded.Credentials, named.environment, options.InstanceRole)
	if err != nil {
		return settings{}, err
	}
	return settings{
		endpoint:    endpoint,
		region:      cmp.Or(named.environment.Region, named.profile.Region),
		authorities: authoritiesOf(loaded),
		keys:        keys,
	}, nil
}

type loaderOption = func(*config.LoadOptions) error

func loaderOptions(options Options, roles *roleServer) []loaderOption {
	noRetries := func() aws.Retryer { return aws.NopRetryer{} }
	all := []loaderOption{
		// STS needs a region, even if the user names none.
		config.WithDefaultRegion("us-east-1"),
		// The mode "auto", which a profile may name, would ask the metadata service.
		config.WithDefaultsMode(aws.DefaultsModeLegacy),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(stallLimit)),
		// The call that needs the keys is repeated as a whole.
		config.WithRetryer(noRetries),
		config.WithLogger(logging.Nop{}),
		config.WithAssumeRoleCredentialOptions(roles.directAssumeRole),
		config.WithWebIdentityRoleCredentialOptions(roles.directWebIdentity),
	}
	if !options.InstanceRole {
		all = append(all, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	return all
}

// authoritiesOf returns what the loader read from AWS_CA_BUNDLE or the profile's ca_bundle.
func authoritiesOf(loaded aws.Config) *x509.CertPool {
	client, ok := loaded.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		return nil
	}
	return client.GetTransport().TLSClientConfig.RootCAs
}

// chooseKeys puts MinIO's variables between AWS's and the profile, and refuses a metadata service
// that the user did not ask for.
func chooseKeys(
	found aws.CredentialsProvider, environment config.EnvConfig, instanceRole bool,
) (aws.CredentialsProvider, error) {
	if environment.Credentials.HasKeys() {
		return found, nil
	}
	if keys, ok := minioKeys(); ok {
		return keys, nil
	}
	if asksMetadataService(found) && !instanceRole {
		return nil, errors.New("there are no keys; " +
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass --instance-role")
	}
	return found, nil
}

func minioKeys() (aws.CredentialsProvider, bool) {
	keys, err := new(credentials.EnvMinio).RetrieveWithCredContext(nil)
	if err != nil || keys.SignerType.IsAnonymous() {
		return nil, false
	}
	const noToken = ""
	return awscredentials.NewStaticCredentialsProvider(keys.AccessKeyID, keys.SecretAccessKey, noToken), true
}

// asksMetadataService reports whether a provider would get its keys from a cloud's fixed address.
func asksMetadataService(provider aws.CredentialsProvider) bool {
	described, ok := provider.(aws.CredentialProviderSource)
	if !ok {
		return false
	}
	chain := described.ProviderSources()
	if slices.Contains(chain, aws.CredentialSourceIMDS) {
		return true
	}
	// A container's full URI names its host. A relative one stands for the cloud's fixed address.
	isRelative := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != ""
	return isRelative && slices.Contains(chain, aws.CredentialSourceHTTP)
}
