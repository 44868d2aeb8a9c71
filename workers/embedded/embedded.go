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
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/server/common/primitives"
	"google.golang.org/grpc"
	grpcbackoff "google.golang.org/grpc/backoff"

	"github.com/ldfpg/ldfpg/step"
)

// Namespace is the server's one namespace.
const Namespace = "default"

const (
	lockFile     = "lock"
	keysFile     = "keys.pem"
	hostFile     = "host.json"
	databaseFile = "temporal.db"
	schemaFile   = "schema"
	logFile      = "temporal.log"

	retryInterval = 100 * time.Millisecond
	joinTimeout   = time.Minute
	// closeTimeout bounds Close: a server whose disk has failed may never stop.
	closeTimeout = 3 * time.Second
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
	logger  log.Logger
	server  *server // nil unless this process hosts
	stop    context.CancelFunc
	tending sync.WaitGroup
}

// Connect hosts or joins the server of a folder. It calls lost if this process should take over and cannot, or if
// the server that it hosts fails for good.
func Connect(
	ctx context.Context, dir string, logger log.Logger, lost func(error), more ...grpc.DialOption,
) (*Connection, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	machine, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	if err := claimFolder(dir); err != nil {
		return nil, err
	}
	c := &Connection{dir: dir, machine: machine, lock: flock.New(filepath.Join(dir, lockFile)), logger: logger}
	c.Client, err = c.hostOrJoin(ctx, more)
	if err != nil {
		c.leave()
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.tending.Go(func() { c.tend(ctx, lost) })
	return c, nil
}

// hostOrJoin waits for a host that is still starting, and takes over from one that ends meanwhile.
func (c *Connection) hostOrJoin(ctx context.Context, more []grpc.DialOption) (client.Client, error) {
	connect := func() (client.Client, error) {
		if err := c.tryHosting(); err != nil {
			return nil, backoff.Permanent(err)
		}
		joined, err := c.dial(ctx, more)
		if err != nil {
			return nil, fmt.Errorf("the server in %s does not answer (%w); "+
				"end or continue the ldfpg that hosts it, or set another LDFPG_HOME", c.dir, err)
		}
		return joined, nil
	}
	pauses := backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval))
	return backoff.Retry(ctx, connect, pauses, backoff.WithMaxElapsedTime(joinTimeout))
}

// readHost returns what the host has published, and how long ago it last showed that it lives.
func (c *Connection) readHost() (published host, age time.Duration, err error) {
	path := filepath.Join(c.dir, hostFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return host{}, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return host{}, 0, err
	}
	err = json.Unmarshal(text, &published)
	return published, time.Since(info.ModTime()), err
}

// checkMachine refuses a folder whose server runs on another machine. Having the lock proves nothing while that
// host still touches its file, since some cluster file systems do not share locks.
func (c *Connection) checkMachine(hasLock bool) error {
	published, age, err := c.readHost()
	isElsewhere := err == nil && published.Machine != c.machine
	isAlive := !hasLock || age < touchTimeout
	if isElsewhere && isAlive {
		return step.BadInput("%s is in use on the machine %s; set another LDFPG_HOME here, "+
			"with the same LDFPG_STORE to share the results", filepath.Dir(c.dir), published.Machine)
	}
	return nil
}

// tryHosting starts the server if no process holds the lock.
func (c *Connection) tryHosting() error {
	if c.server != nil {
		return nil
	}
	locked, err := c.lock.TryLock()
	if opening, ok := errors.AsType[*fs.PathError](err); ok && opening.Op == "open" {
		return unusable(c.dir, err)
	}
	if err != nil {
		return fmt.Errorf("%w; set LDFPG_HOME to a folder on a file system with locks", err)
	}
	if err := c.checkMachine(locked); err != nil {
		return err
	}
	if !locked {
		return nil
	}
	if err := c.publish(host{Machine: c.machine}); err != nil {
		return err
	}
	c.server, err = startServer(c.dir, c.logger)
	if err != nil {
		return startFailure(c.dir, err)
	}
	return c.publish(host{Machine: c.machine, Addresses: c.server.addresses})
}

func (c *Connection) publish(h host) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := writePrivate(filepath.Join(c.dir, hostFile), text); err != nil {
		return unusable(c.dir, err)
	}
	return nil
}

// dial returns a client that looks the host up each time it connects, and so follows a takeover.
func (c *Connection) dial(ctx context.Context, more []grpc.DialOption) (client.Client, error) {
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
	reconnectSoon := grpc.ConnectParams{
		Backoff:           grpcbackoff.Config{BaseDelay: retryInterval, Multiplier: 1, MaxDelay: retryInterval},
		MinConnectTimeout: 10 * time.Second,
	}
	own := []grpc.DialOption{grpc.WithContextDialer(connect), grpc.WithConnectParams(reconnectSoon)}
	return client.DialContext(ctx, client.Options{
		HostPort:                "passthrough:///" + serverName,
		Namespace:               Namespace,
		Logger:                  c.logger,
		WorkerHeartbeatInterval: -1,
		ConnectionOptions:       client.ConnectionOptions{TLS: secure, DialOptions: append(own, more...)},
	})
}

// tend takes over when the host ends, and shows other machines that a host is alive.
func (c *Connection) tend(ctx context.Context, lost func(error)) {
	for {
		wait := retryInterval
		var fatal fatalErrors
		if err := c.tryHosting(); err != nil {
			lost(err)
			return
		}
		if c.server != nil {
			// If this fails, the lock still keeps other processes of this machine from hosting.
			_ = os.Chtimes(filepath.Join(c.dir, hostFile), time.Time{}, time.Now())
			wait = touchInterval
			fatal = c.server.fatal
		}
		select {
		case <-ctx.Done():
			return
		case err := <-fatal:
			lost(fmt.Errorf("the embedded server in %s has failed: %w; run the same command again", c.dir, err))
			return
		case <-time.After(wait):
		}
	}
}

// Close closes the client and, if this process hosts the server, hands it over. It returns within seconds, whatever
// has become of the folder.
func (c *Connection) Close() {
	c.stop()
	c.Client.Close()
	c.leave()
}

// leave stops the server and frees the lock. A server that is slow to stop keeps the lock until it has, or until the
// process ends. No failure here matters: the next host copes with what a killed one leaves.
func (c *Connection) leave() {
	left := make(chan struct{})
	go func() {
		defer close(left)
		c.tending.Wait()
		if c.server != nil {
			_ = c.server.Stop()
			c.withdraw()
		}
		_ = c.lock.Unlock()
	}()
	select {
	case <-left:
	case <-time.After(closeTimeout):
	}
}

// withdraw removes the host's file, unless the folder has been deleted and made again by another host.
func (c *Connection) withdraw() {
	published, _, err := c.readHost()
	if err == nil && maps.Equal(published.Addresses, c.server.addresses) {
		_ = os.Remove(filepath.Join(c.dir, hostFile))
	}
}
