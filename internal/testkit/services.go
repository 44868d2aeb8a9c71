package testkit

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys and the bucket of the S3 servers that tests start.
const (
	AccessKey  = "test-access-key"
	SecretKey  = "test-secret-key-0123456789"
	BucketName = "lab"
)

// Service is a real server on loopback, which ends with the test.
type Service struct {
	Address string
	t       testing.TB
	command []string
	env     []string
	ready   func() bool
	process *exec.Cmd
	log     string
}

// ServiceProgram returns the path of a program in the folder that LDFPG_SERVICES names, or skips the test.
func ServiceProgram(t testing.TB, name string) string {
	return filepath.Join(Env(t, "LDFPG_SERVICES"), name)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// StartService starts a command, and waits until it is ready.
func StartService(t testing.TB, port string, ready func() bool, env []string, command ...string) *Service {
	dir := t.TempDir()
	s := &Service{Address: "127.0.0.1:" + port, t: t, command: command, env: append(env, "HOME="+dir), ready: ready, log: filepath.Join(dir, "log")}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start starts the server again, on the same port and data.
func (s *Service) Start() {
	log := Must(os.Create(s.log))(s.t)
	defer log.Close()
	s.process = exec.Command(s.command[0], s.command[1:]...)
	s.process.Env, s.process.Dir, s.process.Stdout, s.process.Stderr = s.env, filepath.Dir(s.log), log, log
	OK(s.t, s.process.Start())
	for limit := time.Now().Add(90 * time.Second); !s.ready(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(limit) {
			text := Read(s.t, s.log)
			s.t.Fatalf("%s did not start:\n%s", s.command[0], text[max(0, len(text)-3000):])
		}
	}
}

// Kill is kill -9.
func (s *Service) Kill() {
	if s.process != nil && s.process.Process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait() // it may have ended, and its status is of no interest
		s.process = nil
	}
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

// bucketReady makes the bucket, and reports whether it takes objects.
func bucketReady(t testing.TB, port string) func() bool {
	c := Must(minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1}))(t)
	return func() bool {
		_ = c.MakeBucket(t.Context(), BucketName, minio.MakeBucketOptions{}) // it may be there
		_, err := c.PutObject(t.Context(), BucketName, "ready", strings.NewReader("1"), 1, minio.PutObjectOptions{})
		return err == nil
	}
}

// MinIO starts a MinIO server with a bucket.
func MinIO(t testing.TB) *Service { return MinIOIn(t, t.TempDir()) }

// MinIOIn is MinIO with its data in a given folder.
func MinIOIn(t testing.TB, data string) *Service {
	program, port := ServiceProgram(t, "minio"), FreePort(t)
	env := []string{"MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	return StartService(t, port, bucketReady(t, port), env, program, "server", "--quiet", "--address", "127.0.0.1:"+port, data)
}

// SeaweedFS starts a SeaweedFS server with a bucket.
func SeaweedFS(t testing.TB) *Service {
	port := FreePort(t)
	command := []string{
		ServiceProgram(t, "weed"), "server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port=" + port, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=40",
	}
	command = append(command, SeaweedPorts(t)...)
	return StartService(t, port, bucketReady(t, port), []string{"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}, command...)
}

// SeaweedPorts returns flags that move SeaweedFS's inner ports to free ones.
func SeaweedPorts(t testing.TB) (flags []string) {
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		flags = append(flags, fmt.Sprintf("-%s=%s", flag, FreePort(t)))
	}
	return flags
}

// TemporalReady returns a check that a Temporal server on a loopback port has its namespace.
func TemporalReady(t testing.TB, port string) func() bool {
	return func() bool {
		check := exec.Command(ServiceProgram(t, "temporal"), "operator", "namespace", "describe", "--namespace", "default", "--address", "127.0.0.1:"+port, "--command-timeout", "2s")
		check.Env = []string{"HOME=" + t.TempDir()}
		return check.Run() == nil
	}
}

// Temporal starts a Temporal server in a process of its own, on a file.
func Temporal(t testing.TB) *Service {
	program, port := ServiceProgram(t, "temporal"), FreePort(t)
	return StartService(t, port, TemporalReady(t, port), []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}, program, "server", "start-dev", "--headless",
		"--ip", "127.0.0.1", "--port", port, "--db-filename", filepath.Join(t.TempDir(), "temporal.db"), "--sqlite-pragma", "journal_mode=WAL",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
}

// S3Environment returns the variables that lead to an S3 server.
func S3Environment(address string) []string {
	return []string{"AWS_ENDPOINT_URL=http://" + address, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}
}
