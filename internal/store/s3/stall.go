package s3

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sys/unix"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

const (
	// stallLimit is how long a transfer may go without moving a byte.
	stallLimit = 15 * time.Second
	// The wait for a reply doubles after each stall of a call, so that a server which is only slow
	// gets its turn in the end. It doubles at most this often.
	mostDoublings = 3
	// unsentBytes is how much of an upload may queue in the kernel, where no progress can be seen.
	unsentBytes = 128 << 10
)

// stallGuard is a transport that ends a request which makes no progress.
// A slow one may take any time.
type stallGuard struct {
	next  http.RoundTripper
	limit time.Duration
}

func newStallGuard(authorities *x509.CertPool) (*stallGuard, error) {
	const withTLS = true
	transport, err := minio.DefaultTransport(withTLS)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = 0 // The guard decides how long to wait.
	dialer := &net.Dialer{Control: limitUnsent}
	transport.DialContext = dialer.DialContext
	if authorities != nil {
		transport.TLSClientConfig.RootCAs = authorities
	}
	return &stallGuard{next: transport, limit: stallLimit}, nil
}

func limitUnsent(_, _ string, connection syscall.RawConn) error {
	return connection.Control(func(socket uintptr) {
		// A system that lacks the option only shows progress in larger steps.
		_ = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
	})
}

// RoundTrip implements http.RoundTripper.
func (g *stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	doublings := min(bucket.Stalls(request.Context()), mostDoublings)
	replyLimit := g.limit << doublings
	ctx, cancel := context.WithCancelCause(request.Context())
	replied := make(chan struct{})
	sending := time.AfterFunc(replyLimit, func() {
		select {
		case <-replied:
			// An early reply has overtaken the request's body, which then set the timer again.
		default:
			cancel(bucket.ErrStalled)
		}
	})
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &sentBody{
			ReadCloser: request.Body,
			left:       request.ContentLength,
			started:    time.Now(),
			timer:      sending,
			limit:      replyLimit,
		}
	}
	response, err := g.next.RoundTrip(request)
	close(replied)
	sending.Stop()
	if err != nil {
		err = orStalled(ctx, err)
		cancel(nil)
		return nil, err
	}
	response.Body = &receivedBody{
		ReadCloser: response.Body,
		ctx:        ctx,
		cancel:     cancel,
		limit:      g.limit,
	}
	return response, nil
}

// orStalled replaces the error of a request that the guard ended.
func orStalled(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), bucket.ErrStalled) {
		return bucket.ErrStalled
	}
	return err
}

// sentBody sets a timer back each time the connection takes more of a request.
type sentBody struct {
	io.ReadCloser
	left    int64
	started time.Time
	timer   *time.Timer
	limit   time.Duration
}

func (b *sentBody) Read(buffer []byte) (int, error) {
	b.timer.Stop() // A slow disk is no fault of the connection.
	n, err := b.ReadCloser.Read(buffer)
	b.left -= int64(n)
	wait := b.limit
	if b.left <= 0 {
		// The last bytes are still in buffers along the way. The slower the link, the longer
		// those take to drain.
		wait += time.Since(b.started)
	}
	b.timer.Reset(wait)
	return n, err
}

// receivedBody limits each wait for more of a reply. The time between two reads does not count.
type receivedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
}

func (b *receivedBody) Read(buffer []byte) (int, error) {
	timer := time.AfterFunc(b.limit, func() { b.cancel(bucket.ErrStalled) })
	defer timer.Stop()
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = orStalled(b.ctx, err)
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
