package s3

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const testStallLimit = 500 * time.Millisecond

func TestAConnectionThatHangsIsEndedAndRepeated(t *testing.T) {
	const someBytes = 1 << 20
	content := randomContent(partSize)
	download := func(ctx context.Context, b bucket.Bucket) error {
		_, err := bucket.Read(ctx, b, "a")
		return err
	}
	upload := func(ctx context.Context, b bucket.Bucket) error {
		return bucket.Write(ctx, b, "a", content)
	}
	cases := map[string]struct {
		call       func(context.Context, bucket.Bucket) error
		beforeHang http.HandlerFunc
	}{
		"no reply": {download, func(http.ResponseWriter, *http.Request) {}},
		"half a download": {download, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(content[:someBytes])
		}},
		"half an upload": {upload, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.CopyN(io.Discard, r.Body, someBytes)
		}},
		"no reply to an upload": {upload, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
		}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			b := openMock(t, func(w http.ResponseWriter, r *http.Request) {
				setModified(w)
				if requests.Add(1) == 1 {
					c.beforeHang(w, r)
					<-t.Context().Done()
				}
				_, _ = io.Copy(io.Discard, r.Body)
			})
			b.inner.transport.limit = testStallLimit
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			OK(t, c.call(ctx, b))
			Equal(t, "it was repeated", requests.Load() > 1, true)
		})
	}
}

func TestAHangThatLastsIsReported(t *testing.T) {
	b := openMock(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	b.inner.transport.limit = testStallLimit
	Refused(t, b.Delete(t.Context(), "a"), "cannot be used", "127.0.0.1", "stalled", "check the network")
}

func TestAServerThatIsAlwaysSlowToReplyGetsItsTurn(t *testing.T) {
	b := openMock(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(testStallLimit * 5 / 4)
		w.WriteHeader(http.StatusNoContent)
	})
	b.inner.transport.limit = testStallLimit
	OK(t, b.Delete(t.Context(), "a"))
}

func TestASlowTransferIsNeverCut(t *testing.T) {
	const pieceSize = 128 << 10
	content := randomContent(partSize)
	var requests atomic.Int32
	b := openMock(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		setModified(w)
		for piece := range slices.Chunk(content, pieceSize) {
			time.Sleep(testStallLimit / 8)
			if r.Method == http.MethodGet {
				_, _ = w.Write(piece)
			}
			_, _ = io.CopyN(io.Discard, r.Body, pieceSize)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	})
	b.inner.transport.limit = 2 * testStallLimit
	OK(t, bucket.Write(t.Context(), b, "a", content))

	object := Must(b.Open(t.Context(), "a"))(t)
	defer object.Close()
	time.Sleep(3 * testStallLimit) // A slow reader is no stall either.
	downloaded := Must(io.ReadAll(object))(t)
	Equal(t, "the download is whole", bytes.Equal(downloaded, content), true)
	Equal(t, "requests", requests.Load(), 2)
}
