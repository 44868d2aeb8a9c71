package testkit

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// startLimit is how long a server may take to become ready.
const startLimit = 90 * time.Second

// Service is a real server on loopback, which ends with the test.
type Service struct {
	Address string
	t       testing.TB
	command []string
	env     []string
	ready   func() bool
	process *exec.Cmd
	dir     string // its home, which also holds its log
}

// ServiceProgram returns the path of a program in the folder that LDFPG_SERVICES names, or skips
// the test.
func ServiceProgram(t testing.TB, name string) string {
	return filepath.Join(Env(t, "LDFPG_SERVICES"), name)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	address := listener.Addr().(*net.TCPAddr)
	return strconv.Itoa(address.Port)
}

// StartService starts a command, and waits until it is ready.
func StartService(t testing.TB, port string, ready func() bool, env []string, command ...string) *Service {
	dir := t.TempDir()
	s := &Service{
		Address: "127.0.0.1:" + port,
		t:       t,
		command: command,
		env:     append(env, "HOME="+dir),
		ready:   ready,
		dir:     dir,
	}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start starts the server again, on the same port and data.
func (s *Service) Start() {
	log := Must(os.Create(filepath.Join(s.dir, "log")))(s.t)
	defer log.Close()
	s.process = exec.Command(s.command[0], s.command[1:]...)
	s.process.Env = s.env
	s.process.Dir = s.dir
	s.process.Stdout = log
	s.process.Stderr = log
	OK(s.t, s.process.Start())

	deadline := time.Now().Add(startLimit)
	for !s.ready() {
		if time.Now().After(deadline) {
			logged := Read(s.t, log.Name())
			end := logged[max(0, len(logged)-3000):]
			s.t.Fatalf("%s did not start:\n%s", s.command[0], end)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Kill ends the server as kill -9 does.
func (s *Service) Kill() {
	if s.process == nil || s.process.Process == nil {
		return
	}
	_ = s.process.Process.Kill() // It may have ended already.
	_ = s.process.Wait()         // Its exit status is of no interest.
	s.process = nil
}

// Pause freezes the server for a while, and returns once it runs again.
func (s *Service) Pause(d time.Duration) {
	OK(s.t, s.process.Process.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	OK(s.t, s.process.Process.Signal(syscall.SIGCONT))
}

// Answers reports whether a URL gives status 200.
func Answers(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
