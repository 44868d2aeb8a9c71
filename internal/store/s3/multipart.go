package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// An object larger than partSize goes in parts, so that a fault costs only one part.
	partSize    = 8 << 20
	mostParts   = 10_000 // This is S3's limit.
	partsAtOnce = 4
	// abortTimeout is short, since a process that was told to stop waits for it.
	// What the abort leaves is for gc.
	abortTimeout = 2 * time.Second
	// markName names the metadata by which an upload knows its own object.
	markName = "Ldfpg-Upload"
)

// errForgotten is permanent for a request of the upload, but not for the Put, which can begin anew.
var errForgotten = errors.New("the server has dropped the unfinished upload")

func (b *Bucket) putInParts(ctx context.Context, name string, source *uploadSource) error {
	upload := multipart{bucket: b, name: name, mark: rand.Text(), source: source}
	if err := bucket.Repeat(ctx, upload.begin); err != nil {
		return err
	}
	err := upload.sendAndComplete(ctx)
	if err == nil {
		return nil
	}
	upload.giveUp()
	if errors.Is(err, errForgotten) {
		return b.explain(writing, errForgotten)
	}
	return err
}

// multipart is one upload in parts. Each of its requests is repeated by itself.
type multipart struct {
	bucket *Bucket
	name   string
	mark   string
	id     string
	source *uploadSource
}

func (m *multipart) client() *minio.Core { return m.bucket.client.Load() }

func (m *multipart) begin(ctx context.Context) error {
	marked := minio.PutObjectOptions{UserMetadata: map[string]string{markName: m.mark}}
	id, err := m.client().NewMultipartUpload(ctx, m.bucket.name, m.name, marked)
	if err != nil {
		return m.bucket.failed(ctx, writing, err)
	}
	m.id = id
	return nil
}

func (m *multipart) sendAndComplete(ctx context.Context) error {
	parts, err := m.sendParts(ctx)
	if err != nil {
		return err
	}
	err = bucket.Repeat(ctx, func(ctx context.Context) error { return m.complete(ctx, parts) })
	if errors.Is(err, errForgotten) {
		// A server also forgets an upload by completing it, and that reply may have been lost.
		return bucket.Repeat(ctx, m.checkCompleted)
	}
	return err
}

func (m *multipart) sendParts(ctx context.Context) ([]minio.CompletePart, error) {
	size := m.source.size
	each := max(partSize, size/mostParts+1)
	parts := make([]minio.CompletePart, (size+each-1)/each)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		part := &parts[i]
		part.PartNumber = i + 1
		offset := int64(i) * each
		length := min(each, size-offset)
		send := func(ctx context.Context) error {
			return m.sendPart(ctx, part, io.NewSectionReader(m.source, offset, length))
		}
		group.Go(func() error { return bucket.Repeat(ctx, send) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return parts, nil
}

// sendPart sends one part, and sets its ETag.
func (m *multipart) sendPart(ctx context.Context, part *minio.CompletePart, content *io.SectionReader) error {
	sent, err := m.client().PutObjectPart(ctx, m.bucket.name, m.name, m.id,
		part.PartNumber, content, content.Size(), minio.PutObjectPartOptions{})
	if err := m.source.readError(); err != nil {
		return bucket.LocalFault(err)
	}
	if err != nil {
		return m.failed(ctx, err)
	}
	part.ETag = sent.ETag
	return nil
}

func (m *multipart) complete(ctx context.Context, parts []minio.CompletePart) error {
	_, err := m.client().CompleteMultipartUpload(ctx, m.bucket.name, m.name, m.id,
		parts, minio.PutObjectOptions{})
	if err != nil {
		return m.failed(ctx, err)
	}
	return nil
}

// checkCompleted gives errForgotten unless the stored object is the one that this upload made.
func (m *multipart) checkCompleted(ctx context.Context) error {
	object, err := m.client().StatObject(ctx, m.bucket.name, m.name, minio.StatObjectOptions{})
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return m.bucket.failed(ctx, reading, err)
	}
	if object.UserMetadata[markName] != m.mark {
		return step.Permanent(errForgotten)
	}
	return nil
}

func (m *multipart) failed(ctx context.Context, err error) error {
	if forgotten(err) {
		return step.Permanent(errForgotten)
	}
	return m.bucket.failed(ctx, writing, err)
}

// giveUp frees the parts that were sent, even if the upload's context has ended.
func (m *multipart) giveUp() {
	parting, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	_ = m.bucket.abort(parting, m.name, m.id) // The upload's own error is the one to report.
}
