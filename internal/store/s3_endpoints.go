package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"gopkg.in/ini.v1"
)

const amazonS3 = "https://s3.amazonaws.com"

// endpoints are the servers of the bucket, and of the keys for a role.
type endpoints struct {
	s3  *url.URL
	sts *url.URL // nil for Amazon's
}

func findEndpoints(flag string, environment config.EnvConfig, profile *config.SharedConfig) (endpoints, error) {
	forAll := environment.BaseEndpoint
	s3Address := cmp.Or(flag, os.Getenv("AWS_ENDPOINT_URL_S3"), forAll)
	if s3Address == "" {
		var err error
		s3Address, err = profileS3(environment, profile)
		if err != nil {
			return endpoints{}, err
		}
	}
	s3, err := parseEndpoint(cmp.Or(s3Address, amazonS3))
	if err != nil {
		return endpoints{}, err
	}

	stsAddress := os.Getenv("AWS_ENDPOINT_URL_STS")
	if stsAddress == "" && forAll == "" {
		stsAddress = inherited(profile, func(p *config.SharedConfig) string { return serviceEndpoint(p, "sts") })
	}
	if stsAddress == "" && !isAmazon(s3) {
		// MinIO and Ceph answer STS at their S3 address.
		ofProfile := inherited(profile, func(p *config.SharedConfig) string { return p.BaseEndpoint })
		stsAddress = cmp.Or(flag, forAll, ofProfile, s3Address)
	}
	if stsAddress == "" {
		return endpoints{s3: s3}, nil
	}
	sts, err := parseEndpoint(stsAddress)
	return endpoints{s3: s3, sts: sts}, err
}

// parseEndpoint does not repeat a wrong address, as it may hold a password.
func parseEndpoint(address string) (*url.URL, error) {
	malformed := errors.New("--s3-endpoint, AWS_ENDPOINT_URL and a profile's endpoint_url must be like " +
		"https://host:9000, with no keys in them")
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return nil, malformed
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, malformed
	}
	return u, nil
}

func isAmazon(endpoint *url.URL) bool {
	host := endpoint.Hostname()
	return strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".amazonaws.com.cn")
}

func serviceEndpoint(profile *config.SharedConfig, service string) string {
	return profile.Services.ServiceValues[service]["endpoint_url"]
}

// inherited returns a profile's setting, or else that of its source_profile, whose keys it uses.
func inherited(profile *config.SharedConfig, setting func(*config.SharedConfig) string) string {
	if profile == nil {
		return ""
	}
	return cmp.Or(setting(profile), inherited(profile.Source, setting))
}

// profileS3 returns the S3 server of a profile or of its source_profile, or nothing if they mean Amazon's.
func profileS3(environment config.EnvConfig, profile *config.SharedConfig) (string, error) {
	file := cmp.Or(environment.SharedConfigFile, config.DefaultSharedConfigFilename())
	for ; profile != nil; profile = profile.Source {
		if address := cmp.Or(serviceEndpoint(profile, "s3"), profile.BaseEndpoint); address != "" {
			return address, nil
		}
		if profile.ServicesSectionName != "" && len(profile.Services.ServiceValues) == 0 {
			return "", fmt.Errorf("the profile %s names [services %s], which is empty or missing in %s; add it",
				profile.Profile, profile.ServicesSectionName, file)
		}
		text, err := os.ReadFile(file)
		if unlessMissing(err) != nil && environment.SharedConfigProfile != "" {
			return "", fmt.Errorf("the profile %s may name a server, but %w; make the file readable",
				profile.Profile, err)
		}
		if address := overlookedEndpoint(text, cmp.Or(profile.Profile, "default")); address != "" {
			return address, nil
		}
	}
	return "", nil
}

// overlookedEndpoint finds a profile's server in two forms that the SDK skips, and so would take for Amazon's:
// indented under "s3 =", and in a section whose name lacks the word "profile".
func overlookedEndpoint(configText []byte, profile string) string {
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SkipUnrecognizableLines: true}, configText)
	if err != nil {
		return "" // the SDK has accepted the file
	}
	for _, name := range []string{"profile " + profile, profile} {
		section := file.Section(name)
		for _, line := range section.Key("s3").NestedValues() {
			key, value, _ := strings.Cut(line, "=")
			if strings.TrimSpace(key) == "endpoint_url" {
				return strings.TrimSpace(value)
			}
		}
		if address := section.Key("endpoint_url").String(); address != "" {
			return address
		}
	}
	return ""
}
