package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAnotherCommandTakesOverWhenTheHostEnds(t *testing.T) {
	endings := map[string]func(d *Desk, host *Process){
		"killed": func(_ *Desk, host *Process) { host.Kill() },
		"finished": func(d *Desk, host *Process) {
			d.Write("first", "")
			host.Wait(Success)
		},
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			d := NewDesk(t)
			host := d.StartGated("first")
			host.UntilItSays("started")
			guest := d.StartGated("second")
			guest.UntilItSays("started")
			Equal(t, "ports of the guest", listening(t, guest), nil)
			end(d, host)
			d.Write("second", "")
			guest.Wait(Success)
			Equal(t, "attempts", d.Lines("second.log"), 1)
		})
	}
}

const hostFile = ".ldfpg/server/host.json"

func TestAnotherMachineIsRefused(t *testing.T) {
	d := NewDesk(t)
	d.Write(hostFile, `{"machine":"node17","addresses":null}`)
	d.Write("go", "")
	d.StartGated("go").Wait(BadInput).Says("node17", "LDFPG_HOME", "LDFPG_STORE")

	// A host that has not touched its file for a minute is gone.
	aMinuteAgo := time.Now().Add(-time.Minute)
	OK(t, os.Chtimes(d.Path(hostFile), time.Time{}, aMinuteAgo))
	d.StartGated("go").Wait(Success)
}

func TestTheServerAnswersOnlyToItsKeys(t *testing.T) {
	d := NewDesk(t)
	p := d.StartGated("go")
	p.UntilItSays("started")
	folder := Must(os.Stat(d.Path(".ldfpg/server")))(t)
	Equal(t, "the mode of the keys' folder", folder.Mode().Perm(), fs.FileMode(0o700))
	var published struct{ Addresses map[string]string }
	OK(t, json.Unmarshal(Read(t, d.Path(hostFile)), &published))
	listeners := listening(t, p)
	Equal(t, "ports", len(listeners), len(published.Addresses))

	stranger := NewDesk(t)
	stranger.Write("go", "")
	stranger.StartGated("go").Wait(Success)

	const loopback = "0100007F"
	for _, l := range listeners {
		Equal(t, "interface", l.host, loopback)
		Expect(t, "it refuses plain text", !answers(t, l.port, nil))
		Expect(t, "it refuses a client with no keys", !answers(t, l.port, clientTLS()))
		Expect(t, "it refuses another home's keys", !answers(t, l.port, clientTLS(keysOf(stranger))))
		Expect(t, "it answers to its own keys", answers(t, l.port, clientTLS(keysOf(d))))
	}
	p.Signal(syscall.SIGTERM)
	p.Wait(Interrupted)
}

func keysOf(d *Desk) tls.Certificate {
	path := d.Path(".ldfpg/server/keys.pem")
	return Must(tls.LoadX509KeyPair(path, path))(d)
}

func clientTLS(keys ...tls.Certificate) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}, Certificates: keys}
}

// answers reports whether a loopback port replies to the greeting of HTTP/2. With no config, the
// greeting is sent in plain text.
func answers(t *testing.T, port uint64, config *tls.Config) bool {
	const (
		greeting        = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
		frameHeaderSize = 9
	)
	connection := Must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)))(t)
	defer connection.Close()
	if config != nil {
		connection = tls.Client(connection, config)
	}
	OK(t, connection.SetDeadline(time.Now().Add(10*time.Second)))
	_, _ = io.WriteString(connection, greeting) // A refusal shows in the read.
	_, err := io.ReadFull(connection, make([]byte, frameHeaderSize))
	return err == nil
}

// listener is an address on which a process accepts connections.
type listener struct {
	host string // in the kernel's hexadecimal
	port uint64
}

// listening returns the listeners of a process, or skips the test where there is no /proc.
func listening(t *testing.T, p *Process) []listener {
	folder := fmt.Sprintf("/proc/%d", p.PID())
	if !Exists(folder) {
		t.Skip("needs Linux")
	}
	isOpen := map[string]bool{}
	for _, descriptor := range Must(filepath.Glob(folder + "/fd/*"))(t) {
		target, _ := os.Readlink(descriptor) // It may have been closed.
		isOpen[target] = true
	}

	// These are columns of the kernel's tables of sockets, and its code for one that listens.
	const (
		addressColumn = 1
		stateColumn   = 3
		inodeColumn   = 9
		listens       = "0A"
	)
	var listeners []listener
	for _, table := range Must(filepath.Glob(folder + "/net/tcp*"))(t) {
		for line := range strings.Lines(string(Read(t, table))) {
			columns := strings.Fields(line)
			if columns[stateColumn] != listens || !isOpen["socket:["+columns[inodeColumn]+"]"] {
				continue
			}
			host, hexPort, _ := strings.Cut(columns[addressColumn], ":")
			port := Must(strconv.ParseUint(hexPort, 16, 16))(t)
			listeners = append(listeners, listener{host, port})
		}
	}
	return listeners
}
