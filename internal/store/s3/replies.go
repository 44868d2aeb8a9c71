package s3

import (
	"net/http"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// This file says what a server's replies mean. Servers differ, so most have several forms.

func hasCode(reply minio.ErrorResponse, codes ...string) bool {
	return slices.Contains(codes, reply.Code)
}

func hasStatus(err error, status int) bool {
	return minio.ToErrorResponse(err).StatusCode == status
}

// isFromS3 tells S3's own replies, which are XML, from the error page of a proxy.
func isFromS3(reply minio.ErrorResponse) bool { return reply.XMLName.Local != "" }

// noSuchKey reports whether S3 itself said that an object is missing. The client gives the same
// code to any bare 404, such as that of a proxy whose server is restarting.
func noSuchKey(err error) bool {
	reply := minio.ToErrorResponse(err)
	return reply.Code == minio.NoSuchKey && isFromS3(reply)
}

// forgotten reports whether the server lacks an upload, or one of its parts.
func forgotten(err error) bool {
	reply := minio.ToErrorResponse(err)
	return hasCode(reply, minio.NoSuchUpload, minio.InvalidPart) || noSuchKey(err)
}

func outOfSpace(reply minio.ErrorResponse) bool {
	overQuota := strings.Contains(reply.Code, "QuotaExceeded")
	return overQuota || reply.StatusCode == http.StatusInsufficientStorage
}

func keysExpired(reply minio.ErrorResponse) bool {
	return hasCode(reply, "ExpiredToken", "TokenRefreshRequired")
}

func keysRejected(reply minio.ErrorResponse) bool {
	if keysExpired(reply) || reply.StatusCode == http.StatusUnauthorized {
		return true
	}
	return hasCode(reply, "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId")
}

func wrongRegion(reply minio.ErrorResponse) bool {
	redirected := reply.StatusCode == http.StatusMovedPermanently
	return redirected || hasCode(reply, minio.AuthorizationHeaderMalformed, minio.InvalidRegion)
}

func accessDenied(reply minio.ErrorResponse) bool {
	return reply.StatusCode == http.StatusForbidden && !outOfSpace(reply)
}
