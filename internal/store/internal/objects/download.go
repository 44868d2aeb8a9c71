package objects

import (
	"context"
	"fmt"
	"io"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/digest"
)

const (
	// Wrong content may have been cut or garbled on its way. It counts as damage only when it has
	// come the same this many times.
	downloadsToConfirm = 3
	mostDownloads      = 12
)

// Target returns an empty writer for a download. It is called again for each repeat.
type Target func() (io.Writer, error)

// Download copies an object to a target, and checks it against its digest.
func (s *Store) Download(ctx context.Context, key, sum string, target Target) error {
	timesSeen := map[string]int{}
	for range mostDownloads {
		got, err := bucket.Stream(ctx, s, key, target.receive)
		if IsMissing(err) {
			return s.Damaged(key)
		}
		if err != nil {
			return err
		}
		if got == sum {
			return nil
		}
		timesSeen[got]++
		if timesSeen[got] == downloadsToConfirm {
			return s.Damaged(key)
		}
	}
	return fmt.Errorf("%w: %s comes different each time", bucket.ErrUnavailable, key)
}

// Verify reads an object from the store itself, and checks it against its digest.
func (s *Store) Verify(ctx context.Context, key, sum string) error {
	return s.Download(ctx, key, sum, func() (io.Writer, error) { return io.Discard, nil })
}

// receive copies an object to the target, and returns its digest.
func (t Target) receive(object io.Reader) (string, error) {
	out, err := t()
	if err != nil {
		return "", bucket.LocalFault(err)
	}
	sum, _, err := digest.OfReader(io.TeeReader(object, localWriter{out}))
	return sum, err
}

// localWriter marks its errors as this machine's.
type localWriter struct{ io.Writer }

func (w localWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		return n, bucket.LocalFault(err)
	}
	return n, nil
}
