package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// pageSize is the most entries that S3 lists in one reply.
const pageSize = 1000

// upload is an unfinished upload in parts. It takes space in a bucket, though no listing of objects shows it.
// Size is that of its parts so far, and Modified the time of the latest.
type upload struct {
	Object
	id string
}

// abandonedUploads returns the unfinished uploads under the store's prefix, in the order of their keys. Those still
// under way are among them, and only Modified tells them apart. A folder has none.
func (s *Store) abandonedUploads(ctx context.Context) ([]upload, error) {
	r := s.remote
	if r == nil {
		return nil, nil
	}
	prefix := ""
	if r.prefix != "" {
		prefix = r.prefix + "/"
	}
	listed, err := r.listUploads(ctx, prefix)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 && prefix != "" {
		// MinIO takes a prefix for a whole key, but lists all of a bucket's uploads when given none.
		listed, err = r.listUploads(ctx, "")
		if err != nil && !IsRefusal(err) { // keys may be confined to the prefix
			return nil, err
		}
	}
	var uploads []upload
	for _, entry := range listed {
		key, inStore := strings.CutPrefix(entry.Key, prefix)
		if !inStore || checkKey(key) != nil {
			continue
		}
		parts, open, err := r.listParts(ctx, entry)
		if err != nil {
			return nil, err
		}
		if open {
			uploads = append(uploads, summarizeUpload(key, entry, parts))
		}
	}
	slices.SortFunc(uploads, func(a, b upload) int { return strings.Compare(a.Key, b.Key) })
	return uploads, nil
}

// abortUpload frees an upload's parts. It succeeds for one that is gone too.
func (s *Store) abortUpload(ctx context.Context, u upload) error {
	name, err := s.remote.objectName(u.Key)
	if err != nil {
		return err
	}
	return s.remote.abort(ctx, name, u.id)
}

func summarizeUpload(key string, entry minio.ObjectMultipartInfo, parts []minio.ObjectPart) upload {
	u := upload{Object: Object{Key: key, Modified: entry.Initiated}, id: entry.UploadID}
	for _, part := range parts {
		u.Size += part.Size
		if part.LastModified.After(u.Modified) {
			u.Modified = part.LastModified
		}
	}
	if u.Modified.IsZero() { // SeaweedFS gives no time for an upload without parts, and it may have just begun
		u.Modified = time.Now()
	}
	return u
}

func (r *remote) listUploads(ctx context.Context, prefix string) ([]minio.ObjectMultipartInfo, error) {
	var uploads []minio.ObjectMultipartInfo
	var afterKey, afterID string
	for {
		var page minio.ListMultipartUploadsResult
		err := r.call(ctx, listingUploads, func(ctx context.Context, client *minio.Core) (err error) {
			page, err = client.ListMultipartUploads(ctx, r.bucket, prefix, afterKey, afterID, "", pageSize)
			return err
		})
		if err != nil {
			return nil, err
		}
		uploads = append(uploads, page.Uploads...)
		advanced := page.NextKeyMarker != afterKey || page.NextUploadIDMarker != afterID
		if !page.IsTruncated || !advanced {
			return uploads, nil
		}
		afterKey, afterID = page.NextKeyMarker, page.NextUploadIDMarker
	}
}

// listParts also reports whether the upload is still open: it may have ended since it was listed.
func (r *remote) listParts(ctx context.Context, entry minio.ObjectMultipartInfo) ([]minio.ObjectPart, bool, error) {
	var parts []minio.ObjectPart
	after := 0
	for {
		var page minio.ListObjectPartsResult
		open := true
		err := r.call(ctx, listingParts, func(ctx context.Context, client *minio.Core) (err error) {
			page, err = client.ListObjectParts(ctx, r.bucket, entry.Key, entry.UploadID, after, pageSize)
			if forgotten(err) {
				open = false
				return nil
			}
			return err
		})
		if err != nil {
			return nil, false, err
		}
		parts = append(parts, page.ObjectParts...)
		if !page.IsTruncated || page.NextPartNumberMarker <= after {
			return parts, open, nil
		}
		after = page.NextPartNumberMarker
	}
}
