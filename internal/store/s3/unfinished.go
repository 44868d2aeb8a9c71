package s3

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// pageSize is the most entries that S3 lists in one reply.
const pageSize = 1000

// uploadEntry is an unfinished upload as the server lists it.
type uploadEntry = minio.ObjectMultipartInfo

// ListUploads implements bucket.Uploads.
func (b *Bucket) ListUploads(ctx context.Context) ([]bucket.Upload, error) {
	prefix := ""
	if b.prefix != "" {
		prefix = b.prefix + "/"
	}
	entries, err := b.candidateUploads(ctx, prefix)
	if err != nil {
		return nil, err
	}
	var uploads []bucket.Upload
	for _, entry := range entries {
		key, inStore := strings.CutPrefix(entry.Key, prefix)
		if !inStore || bucket.CheckKey(key) != nil {
			continue
		}
		parts, stillOpen, err := b.listParts(ctx, entry)
		if err != nil {
			return nil, err
		}
		if stillOpen {
			uploads = append(uploads, summarize(key, entry, parts))
		}
	}
	slices.SortFunc(uploads, func(a, b bucket.Upload) int { return strings.Compare(a.Key, b.Key) })
	return uploads, nil
}

// AbortUpload implements bucket.Uploads.
func (b *Bucket) AbortUpload(ctx context.Context, upload bucket.Upload) error {
	name, err := b.objectName(upload.Key)
	if err != nil {
		return err
	}
	return b.abort(ctx, name, upload.ID)
}

// abort succeeds for an upload that is gone too.
func (b *Bucket) abort(ctx context.Context, name, id string) error {
	return bucket.Repeat(ctx, func(ctx context.Context) error {
		err := b.client.Load().AbortMultipartUpload(ctx, b.name, name, id)
		if err != nil && !forgotten(err) {
			return b.failed(ctx, aborting, err)
		}
		return nil
	})
}

func summarize(key string, entry uploadEntry, parts []minio.ObjectPart) bucket.Upload {
	object := bucket.Object{Key: key, Modified: entry.Initiated}
	for _, part := range parts {
		object.Size += part.Size
		if part.LastModified.After(object.Modified) {
			object.Modified = part.LastModified
		}
	}
	// SeaweedFS gives no time for an upload without parts, which may have just begun.
	if object.Modified.IsZero() {
		object.Modified = time.Now()
	}
	return bucket.Upload{Object: object, ID: entry.UploadID}
}

// candidateUploads returns the uploads under a prefix, and perhaps others of the same bucket.
func (b *Bucket) candidateUploads(ctx context.Context, prefix string) ([]uploadEntry, error) {
	entries, err := b.uploadsUnder(ctx, prefix)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 || prefix == "" {
		return entries, nil
	}
	// MinIO takes a prefix for a whole key, but lists all of a bucket's uploads when given none.
	entries, err = b.uploadsUnder(ctx, "")
	if bucket.IsRefusal(err) {
		return nil, nil // The keys may be confined to the prefix.
	}
	return entries, err
}

func (b *Bucket) uploadsUnder(ctx context.Context, prefix string) ([]uploadEntry, error) {
	const noDelimiter = ""
	var entries []uploadEntry
	var afterKey, afterID string
	nextPage := func(ctx context.Context) (minio.ListMultipartUploadsResult, error) {
		client := b.client.Load()
		page, err := client.ListMultipartUploads(ctx, b.name, prefix, afterKey, afterID, noDelimiter, pageSize)
		if err != nil {
			return page, b.failed(ctx, listingUploads, err)
		}
		return page, nil
	}
	for {
		page, err := bucket.RepeatForValue(ctx, nextPage)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page.Uploads...)
		advanced := page.NextKeyMarker != afterKey || page.NextUploadIDMarker != afterID
		if !page.IsTruncated || !advanced {
			return entries, nil
		}
		afterKey = page.NextKeyMarker
		afterID = page.NextUploadIDMarker
	}
}

// listParts also reports whether the upload is still open: it may have ended since it was listed.
func (b *Bucket) listParts(ctx context.Context, entry uploadEntry) ([]minio.ObjectPart, bool, error) {
	var parts []minio.ObjectPart
	afterPart := 0
	stillOpen := true
	nextPage := func(ctx context.Context) (minio.ListObjectPartsResult, error) {
		client := b.client.Load()
		page, err := client.ListObjectParts(ctx, b.name, entry.Key, entry.UploadID, afterPart, pageSize)
		if forgotten(err) {
			stillOpen = false
		} else if err != nil {
			return page, b.failed(ctx, listingParts, err)
		}
		return page, nil
	}
	for {
		page, err := bucket.RepeatForValue(ctx, nextPage)
		if err != nil {
			return nil, false, err
		}
		parts = append(parts, page.ObjectParts...)
		advanced := page.NextPartNumberMarker > afterPart
		if !page.IsTruncated || !advanced {
			return parts, stillOpen, nil
		}
		afterPart = page.NextPartNumberMarker
	}
}
