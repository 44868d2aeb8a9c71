package s3

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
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

// explain gives a request's error the server's name and a remedy. It never marks the error as
// permanent, whatever the server says, since someone may mend the fault while the work waits.
func (b *Bucket) explain(doing action, err error) error {
	found := diagnose(doing, err)
	cause := err
	if reply, answered := errors.AsType[minio.ErrorResponse](err); answered {
		cause = errors.New(b.describe(reply))
	}
	explained := fmt.Errorf("cannot %s the bucket %s at %s: %w; %s",
		doing.verb, b.name, b.endpoint.Host, cause, found.advice)
	if found.isRefusal {
		return bucket.Refusal(explained)
	}
	return explained
}

// describe returns a server's reply as one short line. It leaves out a proxy's error page, which
// may be long and may repeat the request.
func (b *Bucket) describe(reply minio.ErrorResponse) string {
	if !isFromS3(reply) && reply.StatusCode != 0 {
		return fmt.Sprintf("status %d (%s)", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	text := b.keys.hide(reply.Code + " " + reply.Message)
	return strings.TrimSuffix(oneLine(text), ".")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// diagnosis is the remedy for an error, and whether it is one of keys, permissions or names.
type diagnosis struct {
	advice    string
	isRefusal bool
}

func refusal(advice string) diagnosis { return diagnosis{advice: advice, isRefusal: true} }

func outage(advice string) diagnosis { return diagnosis{advice: advice} }

func diagnose(doing action, err error) diagnosis {
	if failure, noKeys := errors.AsType[keyFailure](err); noKeys {
		const advice = "check the profile that AWS_PROFILE names or the role of this machine, or log in again"
		return diagnosis{advice: advice, isRefusal: failure.refused}
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return refusal("name the file of its certificate authority in AWS_CA_BUNDLE")
	}
	if reply, answered := errors.AsType[minio.ErrorResponse](err); answered {
		return diagnoseReply(doing, reply)
	}
	return outage("check the network, that the server runs, " +
		"and AWS_ENDPOINT_URL or the profile's endpoint_url")
}

func diagnoseReply(doing action, reply minio.ErrorResponse) diagnosis {
	switch {
	case outOfSpace(reply):
		return outage("free some space there, as 'ldfpg artifacts gc' does, or ask for a larger quota")
	case reply.Code == "RequestTimeTooSkewed":
		return outage("set this machine's clock, which differs from the server's")
	case keysExpired(reply):
		return refusal("log in again, or renew the keys in the profile or the AWS_* variables")
	case keysRejected(reply):
		return refusal("check the keys in the AWS_* variables or the profile")
	case wrongRegion(reply):
		return refusal("set AWS_REGION to the bucket's region")
	case accessDenied(reply):
		return refusal("check that the keys in the AWS_* variables or the profile " +
			"have the permission " + doing.permission)
	case reply.StatusCode == http.StatusNotFound:
		return refusal("check the bucket's name and AWS_ENDPOINT_URL, or make the bucket")
	case reply.StatusCode == http.StatusNotImplemented:
		return refusal("use a newer S3 server")
	}
	return outage("if this lasts, ask whoever runs the server")
}
