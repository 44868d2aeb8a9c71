package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/step"
)

// action is a kind of request, and the permission that it needs.
type action struct{ verb, permission string }

var (
	reading        = action{"read from", "s3:GetObject"}
	writing        = action{"write to", "s3:PutObject"}
	listing        = action{"list", "s3:ListBucket"}
	deleting       = action{"delete from", "s3:DeleteObject"}
	listingUploads = action{"list the uploads to", "s3:ListBucketMultipartUploads"}
	listingParts   = action{"list the uploaded parts in", "s3:ListMultipartUploadParts"}
	aborting       = action{"abort an upload to", "s3:AbortMultipartUpload"}
)

// refusal marks an error of wrong keys, permissions or names.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// IsRefusal reports whether a bucket failed for its keys, its permissions or its name. The user can mend that, and a
// command exits as for bad input. Yet the error is not permanent: running work waits until it is mended.
func IsRefusal(err error) bool {
	return errors.As(err, new(refusal))
}

// explain gives a request's error the server's name and a remedy.
func (r *remote) explain(doing action, err error) error {
	// A request settles these itself. No other error is final, whatever the server says.
	if missing(err) || errors.Is(err, fs.ErrExist) || step.IsPermanent(err) {
		return err
	}
	advice, refused := diagnose(doing, err)
	reply, answered := errors.AsType[minio.ErrorResponse](err)
	if answered {
		err = errors.New(r.describe(reply))
	}
	err = fmt.Errorf("cannot %s the bucket %s at %s: %w; %s", doing.verb, r.bucket, r.endpoint.Host, err, advice)
	if refused {
		return refusal{err}
	}
	return err
}

// describe returns a server's reply as one short line. A proxy's error page may be long, and repeat the request.
func (r *remote) describe(reply minio.ErrorResponse) string {
	if reply.XMLName.Local == "" && reply.StatusCode != 0 {
		return fmt.Sprintf("status %d (%s)", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	words := strings.Fields(r.keys.hide(reply.Code + " " + reply.Message))
	return strings.TrimSuffix(strings.Join(words, " "), ".")
}

// diagnose returns the remedy for an error, and whether the error is a refusal.
func diagnose(doing action, err error) (advice string, refused bool) {
	failure, noKeys := errors.AsType[keyFailure](err)
	reply, answered := errors.AsType[minio.ErrorResponse](err)
	switch {
	case noKeys:
		return "check the profile that AWS_PROFILE names or the role of this machine, or log in again", failure.refused
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "name the file of its certificate authority in AWS_CA_BUNDLE", true
	case !answered:
		return "check the network, that the server runs, and AWS_ENDPOINT_URL or the profile's endpoint_url", false
	case outOfSpace(reply):
		return "free some space there, as 'ldfpg artifacts gc' does, or ask for a larger quota", false
	case reply.Code == "RequestTimeTooSkewed":
		return "set this machine's clock, which differs from the server's", false
	case keysExpired(reply):
		return "log in again, or renew the keys in the profile or the AWS_* variables", true
	case keysRejected(reply):
		return "check the keys in the AWS_* variables or the profile", true
	case wrongRegion(reply):
		return "set AWS_REGION to the bucket's region", true
	case accessDenied(reply):
		return "check that the keys in the AWS_* variables or the profile have the permission " + doing.permission, true
	case reply.StatusCode == http.StatusNotFound:
		return "check the bucket's name and AWS_ENDPOINT_URL, or make the bucket", true
	case reply.StatusCode == http.StatusNotImplemented:
		return "use a newer S3 server", true
	}
	return "if this lasts, ask whoever runs the server", false
}

// noSuchKey reports whether S3 itself said that an object is missing. The client gives the same code to any bare
// 404, such as that of a proxy whose server is restarting.
func noSuchKey(err error) bool {
	reply := minio.ToErrorResponse(err)
	return reply.Code == minio.NoSuchKey && reply.XMLName.Local != ""
}

func outOfSpace(reply minio.ErrorResponse) bool {
	return reply.StatusCode == http.StatusInsufficientStorage || strings.Contains(reply.Code, "QuotaExceeded")
}

func keysExpired(reply minio.ErrorResponse) bool {
	return slices.Contains([]string{"ExpiredToken", "TokenRefreshRequired"}, reply.Code)
}

func keysRejected(reply minio.ErrorResponse) bool {
	codes := []string{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId"}
	return keysExpired(reply) || slices.Contains(codes, reply.Code) || reply.StatusCode == http.StatusUnauthorized
}

func wrongRegion(reply minio.ErrorResponse) bool {
	codes := []string{minio.AuthorizationHeaderMalformed, minio.InvalidRegion}
	return slices.Contains(codes, reply.Code) || reply.StatusCode == http.StatusMovedPermanently
}

func accessDenied(reply minio.ErrorResponse) bool {
	return reply.StatusCode == http.StatusForbidden && !outOfSpace(reply)
}
