package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gopkg.in/yaml.v3"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const chart = "../charts/ldfpg"

const existingServices = "temporal.address=temporal:7233,store.url=s3://lab/team,"

var chartModes = map[string]string{
	"existing": existingServices + "store.existingSecret=s3",
	"secured": existingServices + "store.instanceRole=true,temporal.apiKeySecret=key,temporal.caSecret=ca,temporal.clientCertSecret=cert," +
		"workers.gpu.replicas=2,workers.gpu.device=xla,dashboard.existingSecret=token,dashboard.temporalUI=true,image.pullSecrets={pull},serviceAccountName=lab",
	"trial": "trial.enabled=true,trial.storageClass=fast,dashboard.temporalUI=true",
	"bare":  "trial.enabled=true,store.existingSecret=s3,dashboard.enabled=false",
}

// helm runs with no settings but its arguments.
func helm(t *testing.T, args ...string) (string, error) {
	command := exec.Command(ServiceProgram(t, "helm"), args...)
	command.Env = []string{"HOME=" + t.TempDir()}
	text, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %v: %w\n%s", args, err, text)
	}
	return string(text), err
}

// kubernetes starts an API server, and returns helm's flags for it and a way to call it.
func kubernetes(t *testing.T) (flags []string, call func(method, path, body string) (int, string)) {
	dir, clients, peers, port, token := t.TempDir(), "http://127.0.0.1:"+FreePort(t), "http://127.0.0.1:"+FreePort(t), FreePort(t), rand.Text()
	StartService(t, "", func() bool { return Answers(clients + "/health") }, nil, ServiceProgram(t, "etcd"), "--data-dir", t.TempDir(),
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	key := Write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(Must(rsa.GenerateKey(rand.Reader, 2048))(t))})))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	call = func(method, path, body string) (int, string) {
		request := Must(http.NewRequest(method, "https://127.0.0.1:"+port+path, strings.NewReader(body)))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		return response.StatusCode, string(Must(io.ReadAll(response.Body))(t))
	}
	ready := func() bool { code, _ := call("GET", "/readyz", ""); return code == http.StatusOK }
	StartService(t, port, ready, nil, ServiceProgram(t, "kube-apiserver"), "--etcd-servers", clients, "--cert-dir", dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--secure-port", port,
		"--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file", Write(t, dir, "tokens", token+",admin,1,system:masters\n"),
		"--service-account-issuer=https://127.0.0.1", "--service-account-key-file", key, "--service-account-signing-key-file", key)
	return []string{"--kube-apiserver", "https://127.0.0.1:" + port, "--kube-token", token, "--kube-insecure-skip-tls-verify", "--namespace", "lab"}, call
}

func TestInteropKubernetesAcceptsTheChartInEachMode(t *testing.T) {
	flags, call := kubernetes(t)
	code, _ := call("POST", "/api/v1/namespaces", `{"metadata": {"name": "lab", "labels": {"pod-security.kubernetes.io/warn": "restricted"}}}`)
	Equal(t, "the namespace", code, http.StatusCreated)
	for mode, values := range chartModes {
		Must(helm(t, "lint", "--strict", chart, "--set", values))(t)
		said := Must(helm(t, with(flags, "install", mode, chart, "--set", values)...))(t)
		Equal(t, mode+" draws a warning: "+said, strings.Contains(said, "Warning"), false)
	}
	_, deployments := call("GET", "/apis/apps/v1/namespaces/lab/deployments", "")
	Mentions(t, deployments, "secured-worker-gpu", "nvidia.com/gpu", "/tls/tls.key", "trial-dashboard", "trial-temporal:7233")

	keys := func() (secret struct{ Data map[string]string }) {
		_, text := call("GET", "/api/v1/namespaces/lab/secrets/trial-keys", "")
		OK(t, yaml.Unmarshal([]byte(text), &secret))
		return secret
	}
	before := keys()
	Must(helm(t, with(flags, "upgrade", "trial", chart, "--set", chartModes["trial"]+",workers.cpu.replicas=3")...))(t)
	Equal(t, "keys after an upgrade", []any{len(before.Data), keys()}, []any{3, before})

	for values, want := range map[string]string{
		"store.url=s3://lab,store.instanceRole=true": "set temporal.address", existingServices + "store.region=x": "set store.existingSecret",
		"trial.enabled=true,workers.cpu.replica=2": "replica", "trial.enabled=true,terminationGracePeriodSeconds=5": "terminationGracePeriodSeconds",
	} {
		_, err := helm(t, "template", chart, "--set", values)
		Mentions(t, fmt.Sprint(err), "Error", want)
	}
}

type container struct {
	Image         string
	Resources     struct{ Limits map[string]string }
	Command, Args []string
	Env           []struct{ Name, Value string }
	Liveness      struct {
		Get struct{ Path string } `yaml:"httpGet"`
	} `yaml:"livenessProbe"`
	Startup struct{ Exec struct{ Command []string } } `yaml:"startupProbe"`
}

// containers renders the chart, and returns the container of each workload by the workload's name.
func containers(t *testing.T, values string) map[string]container {
	all := map[string]container{}
	for documents := yaml.NewDecoder(bytes.NewBufferString(Must(helm(t, "template", "lab", chart, "--set", values))(t))); ; {
		var object struct {
			Metadata struct{ Name string }
			Spec     struct {
				Template struct {
					Spec struct{ Containers []container }
				}
			}
		}
		if documents.Decode(&object) != nil {
			return all
		}
		for _, c := range object.Spec.Template.Spec.Containers {
			all[object.Metadata.Name] = c
		}
	}
}

func TestInteropEachContainerOfTheProgramHasACPULimit(t *testing.T) {
	const another = "workers.big.replicas=1,workers.big.device=cpu,workers.big.slots=1,workers.big.queues={cpu}"
	for _, c := range []struct{ values, workload, want string }{
		{"", "worker-cpu", "2"},
		{"", "worker-gpu", "2"},
		{"", "dashboard", "1"},
		{"workers.cpu.resources.requests.cpu=16", "worker-cpu", "16"},
		{"workers.cpu.resources.requests.cpu=2500m", "worker-cpu", "2500m"},
		{"workers.cpu.resources.limits.cpu=8", "worker-cpu", "8"},
		{another, "worker-big", "2"},
	} {
		limits := containers(t, chartModes["existing"]+","+c.values)["lab-"+c.workload].Resources.Limits
		Equal(t, "the limit of "+c.workload+" with "+c.values, limits["cpu"], c.want)
		Equal(t, c.workload+" has a GPU", limits["nvidia.com/gpu"] == "1", c.workload == "worker-gpu")
	}
}

func TestInteropTheGPUPoolTakesTheImageWithCuBLAS(t *testing.T) {
	for values, want := range map[string]string{
		"": "lab/ldfpg:v1-cuda", "image.cudaTag=other": "lab/ldfpg:other", "workers.gpu.image=own:1": "own:1",
	} {
		rendered := containers(t, chartModes["existing"]+",image.repository=lab/ldfpg,image.tag=v1,"+values)
		Equal(t, "the GPU pool's image", rendered["lab-worker-gpu"].Image, want)
		Equal(t, "the CPU pool's image", rendered["lab-worker-cpu"].Image, "lab/ldfpg:v1")
	}
	Mentions(t, string(Read(t, "../Dockerfile")), "FROM ${CUDA_BASE} AS cuda")
}

// The rendered commands of trial mode run as they are, but for their addresses and folders.
func TestInteropTheChartsCommandsComputeARun(t *testing.T) {
	rendered, temporal, s3, port := containers(t, chartModes["trial"]), FreePort(t), FreePort(t), map[string]string{"worker-cpu": FreePort(t), "dashboard": FreePort(t)}
	secrets := map[string]string{"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey, "LDFPG_TOKEN": "token"}
	moved := strings.NewReplacer("0.0.0.0", "127.0.0.1", "lab-temporal", "127.0.0.1", "lab-s3", "127.0.0.1", "7233", temporal, "8333", s3,
		"19333", FreePort(t), "9333", FreePort(t), ":9090", "127.0.0.1:"+port["worker-cpu"], ":8080", "127.0.0.1:"+port["dashboard"],
		"/data", t.TempDir(), "/scratch", ".").Replace
	onLoopback := func(name string) (args, env []string) {
		c := rendered["lab-"+name]
		for _, arg := range with(c.Command, c.Args...) {
			args = append(args, moved(arg))
		}
		for _, v := range c.Env {
			env = append(env, v.Name+"="+moved(v.Value)+secrets[v.Name])
		}
		return args, env
	}
	args, env := onLoopback("temporal")
	StartService(t, temporal, TemporalReady(t, temporal), env, with([]string{ServiceProgram(t, args[0])}, args[1:]...)...)
	started := func() bool {
		probe := rendered["lab-s3"].Startup.Exec.Command
		command := exec.Command(probe[0], probe[1], moved(probe[2]))
		command.Env = []string{"PATH=" + Env(t, "LDFPG_SERVICES") + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		return Answers("http://127.0.0.1:"+s3+"/healthz") && command.Run() == nil
	}
	args, env = onLoopback("s3")
	StartService(t, s3, started, env, slices.Concat([]string{ServiceProgram(t, args[0]), args[1]}, SeaweedPorts(t), args[2:])...)
	user := newDesk(t)
	for _, name := range []string{"worker-cpu", "dashboard"} {
		args, env := onLoopback(name)
		probe := "http://127.0.0.1:" + port[name] + rendered["lab-"+name].Liveness.Get.Path
		(&desk{TB: t, dir: t.TempDir(), env: env}).start(args...).until(name+" answers its probe", func() bool { return Answers(probe) })
	}
	_, user.env = onLoopback("worker-cpu")
	trials := user.run(0, "run", "--json", user.write("spec.yaml", "steps: {a: {uses: probe, with: {value: 7}}}")).trials()
	Equal(t, "the result", trials[0].Metrics["a.sum"], 7.0)
}

// Slurm is not run: the test sends the signal that it would, and stands in for scontrol.
func TestTheSlurmScriptRequeuesAndGoesOn(t *testing.T) {
	d := newDesk(t)
	OK(t, os.Symlink(Must(os.Executable())(t), d.path("ldfpg")))
	OK(t, os.Chmod(d.write("scontrol", "#!/bin/sh\necho \"$@\" >> requeued\n"), 0o755))
	d.program = Must(filepath.Abs("../examples/slurm/ldfpg.sbatch"))(t)
	d.env = []string{"PATH=" + d.dir + ":" + os.Getenv("PATH"), "SLURM_SUBMIT_DIR=" + d.dir, "SLURM_JOB_ID=42"}
	d.write("slow", "")
	d.write("spec.yaml", "extends: tuned\nsteps: {encoder: {uses: paced-encoder}}")
	fit := with([]string{"demo", "--recipe", "spec.yaml", "--samples", "8"}, sets("*.train_steps=20", "encoder.train_steps=1000", "encoder.desk="+d.dir)...)
	job := d.start(fit...)
	job.until("it trains", func() bool { return lines(d.path("trace")) > 2 })
	job.signal(syscall.SIGUSR1)
	job.wait(130)
	OK(t, os.Remove(d.path("slow")))
	Mentions(t, d.run(0, fit...).stderr.String(), "resumed from the checkpoint")
	Equal(t, "calls of scontrol", string(Read(t, d.path("requeued"))), "requeue 42\n")
}
