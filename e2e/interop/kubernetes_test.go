package interop

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// kubernetes is a real API server on loopback. It has no nodes, so no pod ever runs.
type kubernetes struct {
	t       *testing.T
	address string
	token   string
	client  *http.Client
}

func startKubernetes(t *testing.T) kubernetes {
	etcd := startEtcd(t)
	port := FreePort(t)
	// The server makes a certificate for itself, which nobody has signed.
	anyCertificate := &tls.Config{InsecureSkipVerify: true}
	k := kubernetes{
		t:       t,
		address: "https://127.0.0.1:" + port,
		token:   rand.Text(),
		client:  &http.Client{Transport: &http.Transport{TLSClientConfig: anyCertificate}},
	}
	dir := t.TempDir()
	key := Write(t, dir, "key.pem", newSigningKey(t))
	tokens := Write(t, dir, "tokens", k.token+",admin,1,system:masters\n")
	ready := func() bool { return k.call("GET", "/readyz", "").Status == http.StatusOK }
	StartService(t, port, ready, nil, ServiceProgram(t, "kube-apiserver"),
		"--etcd-servers", etcd,
		"--cert-dir", dir,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--secure-port", port,
		"--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file", tokens,
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file", key,
		"--service-account-signing-key-file", key)
	return k
}

// startEtcd starts the API server's database, and returns its address.
func startEtcd(t *testing.T) string {
	port := FreePort(t)
	forClients := "http://127.0.0.1:" + port
	forPeers := "http://127.0.0.1:" + FreePort(t)
	ready := func() bool { return Answers(forClients + "/health") }
	StartService(t, port, ready, nil, ServiceProgram(t, "etcd"),
		"--data-dir", t.TempDir(),
		"--listen-client-urls", forClients,
		"--advertise-client-urls", forClients,
		"--listen-peer-urls", forPeers,
		"--initial-advertise-peer-urls", forPeers,
		"--initial-cluster", "default="+forPeers)
	return forClients
}

func newSigningKey(t *testing.T) []byte {
	key := Must(rsa.GenerateKey(rand.Reader, 2048))(t)
	block := pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return pem.EncodeToMemory(&block)
}

// call sends a request to the API. While the server does not answer, the status is 0.
func (k kubernetes) call(method, path, body string) Response {
	request := Must(http.NewRequest(method, k.address+path, strings.NewReader(body)))(k.t)
	request.Header.Set("Authorization", "Bearer "+k.token)
	response, err := k.client.Do(request)
	if err != nil {
		return Response{Body: err.Error()}
	}
	defer response.Body.Close()
	answer := Must(io.ReadAll(response.Body))(k.t)
	return Response{Status: response.StatusCode, Body: string(answer)}
}

// helm runs helm against the namespace "lab". It must succeed.
func (k kubernetes) helm(args ...string) string {
	flags := Args{
		"--kube-apiserver", k.address, "--kube-token", k.token, "--kube-insecure-skip-tls-verify",
		"--namespace", "lab",
	}
	return Must(helm(k.t, flags.With(args...)...))(k.t)
}

// secret returns the values of a secret in the namespace "lab".
func (k kubernetes) secret(name string) map[string]string {
	response := k.call("GET", "/api/v1/namespaces/lab/secrets/"+name, "")
	var secret struct{ Data map[string]string }
	OK(k.t, json.Unmarshal([]byte(response.Body), &secret))
	return secret.Data
}

// helm runs helm with no settings but its arguments, and returns all that it printed.
func helm(t *testing.T, args ...string) (string, error) {
	command := exec.Command(ServiceProgram(t, "helm"), args...)
	command.Env = []string{"HOME=" + t.TempDir()}
	printed, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w\n%s", args, err, printed)
	}
	return string(printed), nil
}
