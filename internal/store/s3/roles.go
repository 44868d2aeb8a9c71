package s3

import (
	"context"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// roleServer is the STS server that gives a role's keys. The loader's own client ignores a
// profile's endpoint_url and would ask Amazon, so its requests are directed here.
type roleServer struct {
	endpoint *url.URL // It is nil for Amazon's.
}

func (r *roleServer) directAssumeRole(role *stscreds.AssumeRoleOptions) {
	if client, ok := role.Client.(*sts.Client); ok {
		role.Client = directedSTS{client: client, server: r}
	}
}

func (r *roleServer) directWebIdentity(role *stscreds.WebIdentityRoleOptions) {
	if client, ok := role.Client.(*sts.Client); ok {
		role.Client = directedSTS{client: client, server: r}
	}
}

func (r *roleServer) setEndpoint(options *sts.Options) {
	options.BaseEndpoint = nil
	if r.endpoint != nil {
		options.BaseEndpoint = aws.String(r.endpoint.String())
	}
}

// directedSTS is a client whose requests go to a roleServer.
type directedSTS struct {
	client *sts.Client
	server *roleServer
}

// AssumeRole implements stscreds.AssumeRoleAPIClient.
func (d directedSTS) AssumeRole(
	ctx context.Context, input *sts.AssumeRoleInput, options ...func(*sts.Options),
) (*sts.AssumeRoleOutput, error) {
	options = append(options, d.server.setEndpoint)
	return d.client.AssumeRole(ctx, input, options...)
}

// AssumeRoleWithWebIdentity implements stscreds.AssumeRoleWithWebIdentityAPIClient.
func (d directedSTS) AssumeRoleWithWebIdentity(
	ctx context.Context, input *sts.AssumeRoleWithWebIdentityInput, options ...func(*sts.Options),
) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	options = append(options, d.server.setEndpoint)
	return d.client.AssumeRoleWithWebIdentity(ctx, input, options...)
}
