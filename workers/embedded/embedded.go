// Package embedded runs the real Temporal server inside the process, on a SQLite file.
//
// The process that holds a folder's lock hosts the server. Others join it, and one of them takes over
// when the host ends. It listens on loopback with mutual TLS on every port, and the keys are in the
// folder, which only its owner can read.
package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/ldfpg/ldfpg/step"
)

// Namespace is the server's one namespace.
const Namespace = "default"

const (
	lockFile, keysFile, hostFile      = "lock", "keys.pem", "host.json"
	databaseFile, schemaFile, logFile = "temporal.db", "schema", "temporal.log"

	retryInterval = 100 * time.Millisecond
	joinTimeout   = time.Minute
	// A host touches its file this often. Some cluster file systems do not share locks between machines.
	touchInterval = 2 * time.Second
	touchTimeout  = 5 * touchInterval
)

// host is what the hosting process publishes.
type host struct {
	Machine   string                            `json:"machine"`
	Addresses map[primitives.ServiceName]string `json:"addresses"`
}

// Connection is a client of a folder's server, whichever process hosts it.
type Connection struct {
	Client  client.Client
	dir     string
	machine string
	lock    *flock.Flock
	server  temporal.Server // nil unless this process hosts
	stop    context.CancelFunc
	tending sync.WaitGroup
}

// Connect hosts or joins the server of a folder. If this process should take over and cannot, it calls lost.
func Connect(ctx context.Context, dir string, logger log.Logger, lost func(error), more ...grpc.DialOption) (c *Connection, err error) {
	c = &Connection{}
	if c.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if c.machine, err = os.Hostname(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(c.dir, 0o700), os.Chmod(c.dir, 0o700)); err != nil {
		return nil, step.BadInput("%s must be a folder of your own (%v); set LDFPG_HOME to one, and share only LDFPG_STORE", dir, err)
	}
	c.lock = flock.New(filepath.Join(c.dir, lockFile))
	for deadline := time.Now().Add(joinTimeout); ; time.Sleep(retryInterval) {
		if err := errors.Join(ctx.Err(), c.tryHosting()); err != nil {
			return nil, errors.Join(err, c.release())
		}
		if c.Client, err = c.dial(ctx, logger, more); err == nil {
			break
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("the server in %s does not answer (%w); end or continue the ldfpg that hosts it, or set another LDFPG_HOME", dir, err), c.release())
		}
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.tending.Go(func() { c.tend(ctx, lost) })
	return c, nil
}

func (c *Connection) readHost() (h host, age time.Duration, err error) {
	path := filepath.Join(c.dir, hostFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return h, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return h, 0, err
	}
	return h, time.Since(info.ModTime()), json.Unmarshal(text, &h)
}

// tryHosting starts the server if no process holds the lock.
func (c *Connection) tryHosting() error {
	if c.server != nil {
		return nil
	}
	locked, err := c.lock.TryLock()
	if err != nil {
		return fmt.Errorf("%w; set LDFPG_HOME to a folder on a file system with locks", err)
	}
	if h, age, err := c.readHost(); err == nil && h.Machine != c.machine && (!locked || age < touchTimeout) {
		return step.BadInput("%s is in use on the machine %s; set another LDFPG_HOME here, with the same LDFPG_STORE to share the results", filepath.Dir(c.dir), h.Machine)
	}
	if !locked {
		return nil
	}
	if err := c.publish(host{Machine: c.machine}); err != nil {
		return err
	}
	server, addresses, err := startServer(c.dir)
	if err != nil {
		return fmt.Errorf("the embedded server cannot start: %w; deleting %s loses no result or checkpoint", err, c.dir)
	}
	c.server = server
	return c.publish(host{c.machine, addresses})
}

func (c *Connection) publish(h host) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return writePrivate(filepath.Join(c.dir, hostFile), text)
}

// dial returns a client that looks the host up each time it connects, and so follows a takeover.
func (c *Connection) dial(ctx context.Context, logger log.Logger, more []grpc.DialOption) (client.Client, error) {
	secure, err := clientTLS(filepath.Join(c.dir, keysFile))
	if err != nil {
		return nil, err
	}
	connect := func(ctx context.Context, _ string) (net.Conn, error) {
		h, _, err := c.readHost()
		if err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "tcp", h.Addresses[primitives.FrontendService])
	}
	soon := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: retryInterval, Multiplier: 1, MaxDelay: retryInterval}, MinConnectTimeout: 10 * time.Second}
	return client.DialContext(ctx, client.Options{
		HostPort: "passthrough:///" + serverName, Namespace: Namespace, Logger: logger, WorkerHeartbeatInterval: -1,
		ConnectionOptions: client.ConnectionOptions{
			TLS: secure, DialOptions: append([]grpc.DialOption{grpc.WithContextDialer(connect), grpc.WithConnectParams(soon)}, more...),
		},
	})
}

// tend takes over when the host ends, and shows other machines that a host is alive.
func (c *Connection) tend(ctx context.Context, lost func(error)) {
	for {
		wait := retryInterval
		if err := c.tryHosting(); err != nil {
			lost(err)
			return
		}
		if c.server != nil {
			_ = os.Chtimes(filepath.Join(c.dir, hostFile), time.Time{}, time.Now()) // the lock is what counts on this machine
			wait = touchInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// Close closes the client and, if this process hosts the server, hands it over.
func (c *Connection) Close() error {
	c.stop()
	c.tending.Wait()
	c.Client.Close()
	return c.release()
}

func (c *Connection) release() (err error) {
	if c.server != nil {
		err = errors.Join(c.server.Stop(), os.Remove(filepath.Join(c.dir, hostFile)))
	}
	return errors.Join(err, c.lock.Unlock())
}
