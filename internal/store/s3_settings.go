package store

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
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// s3Settings are what the flags, the environment and the AWS profile say, in that order.
type s3Settings struct {
	endpoint    *url.URL
	region      string         // empty if none is named
	authorities *x509.CertPool // nil for the system's
	keys        aws.CredentialsProvider
}

// loadS3Settings reads variables and files. It asks no server, and runs no credential_process.
func loadS3Settings(o Options) (s3Settings, error) {
	var where endpoints // known only after loading, and needed only when keys are fetched
	loaded, err := config.LoadDefaultConfig(context.Background(), loaderOptions(o, &where)...)
	if err != nil {
		return s3Settings{}, fmt.Errorf("the AWS settings cannot be used: %w; check AWS_PROFILE and ~/.aws/config", err)
	}
	var environment config.EnvConfig
	var profile config.SharedConfig
	for _, source := range loaded.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			environment = source
		case config.SharedConfig:
			profile = source
		}
	}
	where, err = findEndpoints(o.Endpoint, environment, &profile)
	if err != nil {
		return s3Settings{}, err
	}
	settings := s3Settings{endpoint: where.s3, region: cmp.Or(environment.Region, profile.Region)}
	settings.keys, err = chooseKeys(loaded.Credentials, environment, o.InstanceRole)
	if err != nil {
		return s3Settings{}, err
	}
	if client, ok := loaded.HTTPClient.(*awshttp.BuildableClient); ok {
		settings.authorities = client.GetTransport().TLSClientConfig.RootCAs // from AWS_CA_BUNDLE or ca_bundle
	}
	return settings, nil
}

func loaderOptions(o Options, where *endpoints) []func(*config.LoadOptions) error {
	options := []func(*config.LoadOptions) error{
		config.WithDefaultRegion("us-east-1"),           // STS needs one
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // the mode "auto" asks the metadata service
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(stallLimit)),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }), // the call that needs the keys is repeated
		config.WithLogger(logging.Nop{}),
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			if client, ok := role.Client.(*sts.Client); ok {
				role.Client = directedSTS{client, where}
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(role *stscreds.WebIdentityRoleOptions) {
			if client, ok := role.Client.(*sts.Client); ok {
				role.Client = directedSTS{client, where}
			}
		}),
	}
	if !o.InstanceRole {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	return options
}

// chooseKeys puts MinIO's variables before the profile, and refuses a metadata service that the user did not name.
func chooseKeys(
	found aws.CredentialsProvider, env config.EnvConfig, instanceRole bool,
) (aws.CredentialsProvider, error) {
	if env.Credentials.HasKeys() {
		return found, nil
	}
	minioKeys, err := new(credentials.EnvMinio).RetrieveWithCredContext(nil)
	if err == nil && !minioKeys.SignerType.IsAnonymous() {
		return awscredentials.NewStaticCredentialsProvider(minioKeys.AccessKeyID, minioKeys.SecretAccessKey, ""), nil
	}
	var chain []aws.CredentialSource
	if described, ok := found.(aws.CredentialProviderSource); ok {
		chain = described.ProviderSources()
	}
	ofMachine := slices.Contains(chain, aws.CredentialSourceIMDS)
	// A container's full URI names its host. A relative one stands for the cloud's fixed address.
	ofContainer := slices.Contains(chain, aws.CredentialSourceHTTP) &&
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != ""
	if (ofMachine || ofContainer) && !instanceRole {
		return nil, errors.New("there are no keys; " +
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass --instance-role")
	}
	return found, nil
}

// directedSTS asks for a role's keys at the user's server. The loader's own client ignores a profile's endpoint_url,
// and would ask Amazon.
type directedSTS struct {
	client *sts.Client
	where  *endpoints
}

func (d directedSTS) direct(options *sts.Options) {
	options.BaseEndpoint = nil
	if d.where.sts != nil {
		options.BaseEndpoint = aws.String(d.where.sts.String())
	}
}

// AssumeRole implements stscreds.AssumeRoleAPIClient.
func (d directedSTS) AssumeRole(
	ctx context.Context, input *sts.AssumeRoleInput, more ...func(*sts.Options),
) (*sts.AssumeRoleOutput, error) {
	return d.client.AssumeRole(ctx, input, append(more, d.direct)...)
}

// AssumeRoleWithWebIdentity implements stscreds.AssumeRoleWithWebIdentityAPIClient.
func (d directedSTS) AssumeRoleWithWebIdentity(
	ctx context.Context, input *sts.AssumeRoleWithWebIdentityInput, more ...func(*sts.Options),
) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	return d.client.AssumeRoleWithWebIdentity(ctx, input, append(more, d.direct)...)
}
