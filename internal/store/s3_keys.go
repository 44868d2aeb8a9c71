package store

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
	// renewalPause is the least time between two renewals, so that a lasting refusal does not flood the keys' issuer.
	renewalPause = 5 * time.Second
)

// keyring gives the S3 client the keys that the AWS SDK finds.
type keyring struct {
	options Options

	mutex   sync.Mutex
	source  aws.CredentialsProvider // it keeps keys until they expire; nil when the settings must be read again
	renewed time.Time
	latest  aws.Credentials
}

// keyFailure is an error in getting keys. It keeps only the text of its cause, lest a missing token file be taken
// for a missing object.
type keyFailure struct {
	cause   string
	refused bool // as against an issuer that is down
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
		k.renew() // the user may mend the profile
		return credentials.Value{}, k.failure(err)
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.latest = keys
	return credentials.Value{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}

// Retrieve implements credentials.Provider.
func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

// IsExpired implements credentials.Provider. The client must ask each time, since the source does the caching.
func (*keyring) IsExpired() bool { return true }

func (k *keyring) currentSource() (aws.CredentialsProvider, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.source == nil {
		settings, err := loadS3Settings(k.options)
		if err != nil {
			return nil, err
		}
		k.source = settings.keys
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
		// The SDK's message quotes what the command printed, which may be keys.
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			return keyFailure{cause: "the credential_process ended with " + exit.String(), refused: true}
		}
		return keyFailure{cause: "the credential_process did not print keys as JSON of Version 1", refused: true}
	}
	var reply interface{ HTTPStatusCode() int }
	overloaded := errors.As(err, &reply) && reply.HTTPStatusCode() >= http.StatusInternalServerError
	unreachable := errors.As(err, new(*url.Error)) || errors.Is(err, context.DeadlineExceeded)
	cause := strings.Join(strings.Fields(k.hide(err.Error())), " ")
	return keyFailure{cause: cause, refused: !overloaded && !unreachable}
}
