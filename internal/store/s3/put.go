package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// Put implements bucket.Bucket.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	name, err := b.objectName(key)
	if err != nil {
		return err
	}
	length, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return unreadable(key, err)
	}
	if length != size {
		return step.Permanent(fmt.Errorf("%s: got %d bytes of %d", key, length, size))
	}
	put := b.putWhole
	if size > partSize {
		put = b.putInParts
	}
	source := &uploadSource{content: content, size: size}
	uploadErr := put(ctx, name, source)
	// Content that cannot be read makes the upload fail too, and is then the error to report.
	if err := source.finish(); err != nil {
		return unreadable(key, err)
	}
	return uploadErr
}

func unreadable(key string, cause error) error {
	return bucket.LocalFault(fmt.Errorf("cannot read the content for %s: %w", key, cause))
}

func (b *Bucket) putWhole(ctx context.Context, name string, source *uploadSource) error {
	const noChecksum = ""
	content := io.NewSectionReader(source, 0, source.size)
	_, err := b.client.Load().PutObject(ctx, b.name, name, content, source.size,
		noChecksum, noChecksum, minio.PutObjectOptions{})
	if err != nil {
		return b.failed(ctx, writing, err)
	}
	return nil
}

// uploadSource lets several requests read one content, and tells its errors from the network's.
type uploadSource struct {
	size int64

	mutex   sync.Mutex
	content io.ReadSeeker // It is nil once the upload has ended.
	failure error
}

// ReadAt implements io.ReaderAt.
func (s *uploadSource) ReadAt(buffer []byte, offset int64) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.content == nil {
		return 0, io.ErrClosedPipe
	}
	n, err := readFullAt(s.content, buffer, offset)
	if err != nil {
		s.failure = err
	}
	return n, err
}

// readFullAt is never asked for bytes past the end, so to get too few is an error.
func readFullAt(content io.ReadSeeker, buffer []byte, offset int64) (int, error) {
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(content, buffer)
	if errors.Is(err, io.EOF) {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

// readError returns the content's own error, if it has had one.
func (s *uploadSource) readError() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.failure
}

// finish ends all reading, which a failed request may otherwise go on with, and returns the
// content's own error.
func (s *uploadSource) finish() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.content = nil
	return s.failure
}
