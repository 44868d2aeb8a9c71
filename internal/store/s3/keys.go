package s3

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// keysTimeout leaves a credential_process the time to ask its user for a code.
	keysTimeout = time.Minute
	// renewalPause is the least time between two renewals, so that a lasting refusal does not
	// flood the issuer of the keys.
	renewalPause = 5 * time.Second
)

// keyring gives the S3 client the keys that the AWS SDK finds.
type keyring struct {
	options Options

	mutex sync.Mutex
	// source keeps keys until they expire. It is nil when the settings must be read again.
	source  aws.CredentialsProvider
	renewed time.Time
	latest  aws.Credentials
}

// keyFailure is an error in getting keys. It keeps only the text of its cause, so that a missing
// token file is not taken for a missing object.
type keyFailure struct {
	cause string
	// refused is false if the issuer is only down.
	refused bool
}

func (f keyFailure) Error() string { return "no keys could be fetched: " + f.cause }

// RetrieveWithCredContext implements credentials.Provider.
func (k *keyring) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	source, err := k.currentSource()
	if err != nil {
		return credentials.Value{}, k.failure(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), keysTimeout)
	defer cancel()
	keys, err := source.Retrieve(ctx)
	if err != nil {
		k.renew() // The user may mend the profile.
		return credentials.Value{}, k.failure(err)
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.latest = keys
	return credentials.Value{
		AccessKeyID:     keys.AccessKeyID,
		SecretAccessKey: keys.SecretAccessKey,
		SessionToken:    keys.SessionToken,
		SignerType:      credentials.SignatureV4,
	}, nil
}

// Retrieve implements credentials.Provider.
func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

// IsExpired implements credentials.Provider. The client must ask each time, since the source does
// the caching.
func (*keyring) IsExpired() bool { return true }

func (k *keyring) currentSource() (aws.CredentialsProvider, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.source == nil {
		reloaded, err := loadSettings(k.options)
		if err != nil {
			return nil, err
		}
		k.source = reloaded.keys
	}
	return k.source, nil
}

// renew makes the next request read the profile again, and fetch new keys.
func (k *keyring) renew() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if time.Since(k.renewed) > renewalPause {
		k.source = nil
		k.renewed = time.Now()
	}
}

// hide takes the secrets out of a server's words.
func (k *keyring) hide(text string) string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, secret := range []string{k.latest.SecretAccessKey, k.latest.SessionToken} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	return text
}

func (k *keyring) failure(err error) keyFailure {
	if errors.As(err, new(*processcreds.ProviderError)) {
		return keyFailure{cause: describeProcess(err), refused: true}
	}
	return keyFailure{cause: oneLine(k.hide(err.Error())), refused: !issuerIsDown(err)}
}

// describeProcess stands in for the SDK's message, which quotes what a credential_process printed.
// That may be keys.
func describeProcess(err error) string {
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return "the credential_process ended with " + exit.String()
	}
	return "the credential_process did not print keys as JSON of Version 1"
}

func issuerIsDown(err error) bool {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, &reply) && reply.HTTPStatusCode() >= http.StatusInternalServerError {
		return true
	}
	return errors.As(err, new(*url.Error)) || errors.Is(err, context.DeadlineExceeded)
}
