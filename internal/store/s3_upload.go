package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/ldfpg/ldfpg/step"
)

const (
	// An object larger than partSize goes in parts, so that a fault costs one part.
	partSize    = 8 << 20
	mostParts   = 10_000 // S3's limit
	partsAtOnce = 4
	// abortTimeout is short, since a process that was told to stop waits for it. What it leaves is for gc.
	abortTimeout = 2 * time.Second
	// markName names the metadata by which an upload knows its own object.
	markName = "Ldfpg-Upload"
)

var errForgotten = errors.New("the server has dropped the unfinished upload")

// Put implements Bucket.
func (r *remote) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	name, err := r.objectName(key)
	if err != nil {
		return err
	}
	length, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return fmt.Errorf("cannot read the content for %s: %w", key, err)
	}
	if length != size {
		return step.Permanent(fmt.Errorf("%s: got %d bytes of %d", key, length, size))
	}
	source := &uploadSource{content: content}
	if size <= partSize {
		err = r.putWhole(ctx, name, source, size)
	} else {
		err = r.putInParts(ctx, name, source, size)
	}
	if readErr := source.finish(); readErr != nil {
		return fmt.Errorf("cannot read the content for %s: %w", key, readErr)
	}
	return err
}

func (r *remote) putWhole(ctx context.Context, name string, source *uploadSource, size int64) error {
	return r.call(ctx, writing, func(ctx context.Context, client *minio.Core) error {
		_, err := client.PutObject(ctx, r.bucket, name, io.NewSectionReader(source, 0, size), size, "", "",
			minio.PutObjectOptions{})
		return source.blame(err)
	})
}

// putInParts starts again only if the server forgets the upload. Each request is repeated by itself.
func (r *remote) putInParts(ctx context.Context, name string, source *uploadSource, size int64) error {
	return persist(ctx, func() error {
		upload := multipart{remote: r, name: name, mark: rand.Text(), source: source, size: size}
		err := upload.run(ctx)
		if errors.Is(err, errForgotten) {
			return r.explain(writing, errForgotten)
		}
		return err
	})
}

// multipart is one upload in parts.
type multipart struct {
	*remote
	name, mark, id string
	source         *uploadSource
	size           int64
}

func (m *multipart) run(ctx context.Context) error {
	options := minio.PutObjectOptions{UserMetadata: map[string]string{markName: m.mark}}
	err := m.call(ctx, writing, func(ctx context.Context, client *minio.Core) (err error) {
		m.id, err = client.NewMultipartUpload(ctx, m.bucket, m.name, options)
		return err
	})
	if err != nil {
		return err
	}
	parts, err := m.sendParts(ctx)
	if err == nil {
		err = m.complete(ctx, parts)
	}
	if err != nil {
		parting, cancel := context.WithTimeout(context.Background(), abortTimeout)
		defer cancel()
		_ = m.abort(parting, m.name, m.id) // the first error is the one to report
	}
	return err
}

func (m *multipart) sendParts(ctx context.Context) ([]minio.CompletePart, error) {
	each := max(partSize, m.size/mostParts+1)
	parts := make([]minio.CompletePart, (m.size+each-1)/each)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		offset := int64(i) * each
		length := min(each, m.size-offset)
		group.Go(func() error {
			return m.call(ctx, writing, func(ctx context.Context, client *minio.Core) error {
				content := io.NewSectionReader(m.source, offset, length)
				part, err := client.PutObjectPart(ctx, m.bucket, m.name, m.id, i+1, content, length,
					minio.PutObjectPartOptions{})
				if forgotten(err) {
					return step.Permanent(errForgotten)
				}
				parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
				return m.source.blame(err)
			})
		})
	}
	err := group.Wait()
	return parts, err
}

func (m *multipart) complete(ctx context.Context, parts []minio.CompletePart) error {
	err := m.call(ctx, writing, func(ctx context.Context, client *minio.Core) error {
		_, err := client.CompleteMultipartUpload(ctx, m.bucket, m.name, m.id, parts, minio.PutObjectOptions{})
		if forgotten(err) {
			return step.Permanent(errForgotten)
		}
		return err
	})
	if !errors.Is(err, errForgotten) {
		return err
	}
	// A server also forgets an upload by completing it, and its reply to that may have been lost.
	return m.call(ctx, reading, func(ctx context.Context, client *minio.Core) error {
		object, err := client.StatObject(ctx, m.bucket, m.name, minio.StatObjectOptions{})
		absent := minio.ToErrorResponse(err).StatusCode == http.StatusNotFound
		if err != nil && !absent {
			return err
		}
		if object.UserMetadata[markName] != m.mark {
			return step.Permanent(errForgotten)
		}
		return nil
	})
}

// abort succeeds for an upload that is gone too.
func (r *remote) abort(ctx context.Context, name, id string) error {
	return r.call(ctx, aborting, func(ctx context.Context, client *minio.Core) error {
		err := client.AbortMultipartUpload(ctx, r.bucket, name, id)
		if forgotten(err) {
			return nil
		}
		return err
	})
}

// forgotten reports whether the server lacks an upload, or one of its parts.
func forgotten(err error) bool {
	codes := []string{minio.NoSuchUpload, minio.InvalidPart}
	return slices.Contains(codes, minio.ToErrorResponse(err).Code) || noSuchKey(err)
}

// uploadSource lets several requests read one content, and tells its errors from those of the network.
type uploadSource struct {
	mutex   sync.Mutex
	content io.ReadSeeker // nil once the upload has ended
	failure error
}

// ReadAt implements io.ReaderAt. It is never asked for bytes past the end, so too few are an error.
func (s *uploadSource) ReadAt(buffer []byte, offset int64) (n int, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.content == nil {
		return 0, io.ErrClosedPipe
	}
	_, err = s.content.Seek(offset, io.SeekStart)
	if err == nil {
		n, err = io.ReadFull(s.content, buffer)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		s.failure = err
	}
	return n, err
}

// blame makes a request's error final if it came from the content.
func (s *uploadSource) blame(err error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != nil {
		return step.Permanent(s.failure)
	}
	return err
}

// finish returns the content's own error. It also ends all reading, which a failed request may otherwise go on with.
func (s *uploadSource) finish() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.content = nil
	return s.failure
}
