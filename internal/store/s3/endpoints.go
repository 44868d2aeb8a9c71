package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"gopkg.in/ini.v1"
)

const amazonS3 = "https://s3.amazonaws.com"

// sources are the places where the user may name a server. docs/buckets.md gives their order.
type sources struct {
	flag        string
	environment config.EnvConfig
	profile     *config.SharedConfig
}

// sourcesOf takes the environment and the profile from what the SDK's loader has read.
func sourcesOf(loaded aws.Config, flag string) sources {
	found := sources{flag: flag, profile: &config.SharedConfig{}}
	for _, source := range loaded.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			found.environment = source
		case config.SharedConfig:
			found.profile = &source
		}
	}
	return found
}

// s3Endpoint returns the server of the bucket.
func (s sources) s3Endpoint() (*url.URL, error) {
	address := cmp.Or(s.flag, os.Getenv("AWS_ENDPOINT_URL_S3"), s.environment.BaseEndpoint)
	if address != "" {
		return parseEndpoint(address)
	}
	// A profile also inherits the server of its source_profile, whose keys it uses.
	for profile := s.profile; profile != nil; profile = profile.Source {
		address, err := s.s3AddressIn(profile)
		if err != nil {
			return nil, err
		}
		if address != "" {
			return parseEndpoint(address)
		}
	}
	return parseEndpoint(amazonS3)
}

// stsEndpoint returns the server that gives a role's keys, or nil for Amazon's.
func (s sources) stsEndpoint(s3 *url.URL) (*url.URL, error) {
	forAllServices := s.environment.BaseEndpoint
	address := os.Getenv("AWS_ENDPOINT_URL_STS")
	if address == "" && forAllServices == "" {
		address = s.inherited(func(profile *config.SharedConfig) string {
			return serviceAddress(profile, "sts")
		})
	}
	if address != "" {
		return parseEndpoint(address)
	}
	if isAmazon(s3) {
		return nil, nil
	}
	// MinIO and Ceph answer STS at their S3 address.
	ofProfile := s.inherited(func(profile *config.SharedConfig) string { return profile.BaseEndpoint })
	return parseEndpoint(cmp.Or(s.flag, forAllServices, ofProfile, s3.String()))
}

// inherited returns a setting of the profile, or else that of the nearest source_profile with one.
func (s sources) inherited(setting func(*config.SharedConfig) string) string {
	for profile := s.profile; profile != nil; profile = profile.Source {
		if value := setting(profile); value != "" {
			return value
		}
	}
	return ""
}

// s3AddressIn returns the S3 server that one profile names, if any. It fails where the profile may
// name one that cannot be read, since the requests must not go to Amazon by mistake.
func (s sources) s3AddressIn(profile *config.SharedConfig) (string, error) {
	if address := cmp.Or(serviceAddress(profile, "s3"), profile.BaseEndpoint); address != "" {
		return address, nil
	}
	file := cmp.Or(s.environment.SharedConfigFile, config.DefaultSharedConfigFilename())
	if profile.ServicesSectionName != "" && len(profile.Services.ServiceValues) == 0 {
		return "", fmt.Errorf("the profile %s names [services %s], which is empty or missing in %s; add it",
			profile.Profile, profile.ServicesSectionName, file)
	}
	text, err := os.ReadFile(file)
	isUnreadable := err != nil && !errors.Is(err, fs.ErrNotExist)
	if isUnreadable && s.environment.SharedConfigProfile != "" {
		return "", fmt.Errorf("the profile %s may name a server, but %w; make the file readable",
			profile.Profile, err)
	}
	return overlookedAddress(text, cmp.Or(profile.Profile, "default")), nil
}

func serviceAddress(profile *config.SharedConfig, service string) string {
	return profile.Services.ServiceValues[service]["endpoint_url"]
}

// overlookedAddress finds a profile's server in the two forms that the SDK's loader skips:
// indented under "s3 =", and in a section whose name lacks the word "profile".
func overlookedAddress(configText []byte, profile string) string {
	lenient := ini.LoadOptions{AllowNestedValues: true, SkipUnrecognizableLines: true}
	file, err := ini.LoadSources(lenient, configText)
	if err != nil {
		return "" // The loader has accepted the file, and what it found counts.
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

// parseEndpoint does not repeat a wrong address in its error, as it may hold a password.
func parseEndpoint(address string) (*url.URL, error) {
	endpoint, err := url.Parse(address)
	if err != nil || !isPlainServer(endpoint) {
		return nil, errors.New("--s3-endpoint, AWS_ENDPOINT_URL and a profile's endpoint_url " +
			"must be like https://host:9000, with no keys in them")
	}
	return endpoint, nil
}

func isPlainServer(endpoint *url.URL) bool {
	if endpoint.Host == "" || endpoint.User != nil {
		return false
	}
	return endpoint.Scheme == "http" || endpoint.Scheme == "https"
}

func isAmazon(endpoint *url.URL) bool {
	host := endpoint.Hostname()
	return strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".amazonaws.com.cn")
}
