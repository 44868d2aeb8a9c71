package interop

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const chart = "../../charts/ldfpg"

// Helm takes its values with --set, as ldfpg does.
var existingServices = Args{}.Set("temporal.address=temporal:7233", "store.url=s3://lab/team")

// chartModes gives the values for each way of installing the chart.
var chartModes = map[string]Args{
	"existing": existingServices.Set("store.existingSecret=s3"),
	"secured": existingServices.Set(
		"store.instanceRole=true",
		"temporal.apiKeySecret=key", "temporal.caSecret=ca", "temporal.clientCertSecret=cert",
		"workers.gpu.replicas=2", "workers.gpu.device=xla",
		"dashboard.existingSecret=token", "dashboard.temporalUI=true",
		"image.pullSecrets={pull}", "serviceAccountName=lab"),
	"trial": Args{}.Set("trial.enabled=true", "trial.storageClass=fast", "dashboard.temporalUI=true"),
	"bare":  Args{}.Set("trial.enabled=true", "store.existingSecret=s3", "dashboard.enabled=false"),
}

func TestInteropKubernetesAcceptsTheChartInEachMode(t *testing.T) {
	k := startKubernetes(t)
	const namespace = `{"metadata": {
		"name": "lab",
		"labels": {"pod-security.kubernetes.io/warn": "restricted"}
	}}`
	created := k.call("POST", "/api/v1/namespaces", namespace)
	Equal(t, "the namespace", created.Status, http.StatusCreated)

	for mode, values := range chartModes {
		lint := Args{"lint", "--strict", chart}.With(values...)
		Must(helm(t, lint...))(t)
		install := Args{"install", mode, chart}.With(values...)
		Omits(t, "the installation of "+mode, k.helm(install...), "Warning")
	}
	deployments := k.call("GET", "/apis/apps/v1/namespaces/lab/deployments", "").Body
	Mentions(t, deployments, "secured-worker-gpu", "nvidia.com/gpu", "/tls/tls.key")
	Mentions(t, deployments, "trial-dashboard", "trial-temporal:7233")

	keys := k.secret("trial-keys")
	Equal(t, "keys", len(keys), 3)
	moreWorkers := chartModes["trial"].Set("workers.cpu.replicas=3")
	k.helm(Args{"upgrade", "trial", chart}.With(moreWorkers...)...)
	Equal(t, "keys after an upgrade", k.secret("trial-keys"), keys)

	trial := Args{}.Set("trial.enabled=true")
	mistakes := map[string]Args{ // by what the message must say
		"set temporal.address":          Args{}.Set("store.url=s3://lab", "store.instanceRole=true"),
		"set store.existingSecret":      existingServices.Set("store.region=x"),
		"replica":                       trial.Set("workers.cpu.replica=2"),
		"terminationGracePeriodSeconds": trial.Set("terminationGracePeriodSeconds=5"),
	}
	for message, values := range mistakes {
		_, err := helm(t, Args{"template", chart}.With(values...)...)
		Refused(t, err, "Error")
		_, helmsOwnWords, _ := strings.Cut(err.Error(), "Error")
		Mentions(t, helmsOwnWords, message)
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
	Startup struct {
		Exec struct{ Command []string }
	} `yaml:"startupProbe"`
}

// workload is a Deployment or a StatefulSet. Read as one, any other object has no containers.
type workload struct {
	Metadata struct{ Name string }
	Spec     struct {
		Template struct {
			Spec struct{ Containers []container }
		}
	}
}

// containers renders the chart as the release "lab". It returns the container of each workload, by
// the workload's name.
func containers(t *testing.T, values Args) map[string]container {
	template := Args{"template", "lab", chart}.With(values...)
	rendered := Must(helm(t, template...))(t)
	documents := yaml.NewDecoder(strings.NewReader(rendered))
	all := map[string]container{}
	for {
		var object workload
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return all
		}
		OK(t, err)
		for _, c := range object.Spec.Template.Spec.Containers {
			all[object.Metadata.Name] = c
		}
	}
}

func TestInteropEachContainerOfTheProgramHasACPULimit(t *testing.T) {
	anotherPool := []string{
		"workers.big.replicas=1", "workers.big.device=cpu",
		"workers.big.slots=1", "workers.big.queues={cpu}",
	}
	cases := []struct {
		workload string
		values   []string
		want     string
	}{
		{workload: "worker-cpu", want: "2"},
		{workload: "worker-gpu", want: "2"},
		{workload: "dashboard", want: "1"},
		{workload: "worker-cpu", values: []string{"workers.cpu.resources.requests.cpu=16"}, want: "16"},
		{workload: "worker-cpu", values: []string{"workers.cpu.resources.requests.cpu=2500m"}, want: "2500m"},
		{workload: "worker-cpu", values: []string{"workers.cpu.resources.limits.cpu=8"}, want: "8"},
		{workload: "worker-big", values: anotherPool, want: "2"},
	}
	for _, c := range cases {
		rendered := containers(t, chartModes["existing"].Set(c.values...))
		limits := rendered["lab-"+c.workload].Resources.Limits
		Equal(t, fmt.Sprintf("the limit of %s with %v", c.workload, c.values), limits["cpu"], c.want)
		hasGPU := limits["nvidia.com/gpu"] == "1"
		Equal(t, c.workload+" has a GPU", hasGPU, c.workload == "worker-gpu")
	}
}

func TestInteropTheGPUPoolTakesTheImageWithCuBLAS(t *testing.T) {
	usual := chartModes["existing"].Set("image.repository=lab/ldfpg", "image.tag=v1")
	valuesOfImages := map[string]Args{
		"lab/ldfpg:v1-cuda": usual,
		"lab/ldfpg:other":   usual.Set("image.cudaTag=other"),
		"own:1":             usual.Set("workers.gpu.image=own:1"),
	}
	for image, values := range valuesOfImages {
		rendered := containers(t, values)
		Equal(t, "the GPU pool's image", rendered["lab-worker-gpu"].Image, image)
		Equal(t, "the CPU pool's image", rendered["lab-worker-cpu"].Image, "lab/ldfpg:v1")
	}
	dockerfile := Read(t, InRepository(t, "Dockerfile"))
	Mentions(t, string(dockerfile), "FROM ${CUDA_BASE} AS cuda")
}

// The rendered commands of trial mode run as they are, but for their addresses and folders.
func TestInteropTheChartsCommandsComputeARun(t *testing.T) {
	release := newLoopbackRelease(t)
	release.startTemporal()
	release.startS3()
	release.startProgram("worker-cpu")
	release.startProgram("dashboard")

	user := NewDesk(t)
	user.Env = release.env("worker-cpu")
	spec := user.Write("spec.yaml", "steps: {a: {uses: probe, with: {value: 7}}}")
	trial := user.Run("run", "--json", spec).Trial()
	Equal(t, "the result", trial.Metrics["a.sum"], 7)
}

// loopbackRelease runs the containers of trial mode as plain processes.
type loopbackRelease struct {
	t          *testing.T
	containers map[string]container
	ports      map[string]string // by workload
	// toLoopback replaces the cluster's addresses and folders with the test's own.
	toLoopback *strings.Replacer
}

func newLoopbackRelease(t *testing.T) loopbackRelease {
	ports := map[string]string{}
	for _, name := range []string{"temporal", "s3", "worker-cpu", "dashboard"} {
		ports[name] = FreePort(t)
	}
	return loopbackRelease{
		t:          t,
		containers: containers(t, chartModes["trial"]),
		ports:      ports,
		toLoopback: strings.NewReplacer(
			"0.0.0.0", "127.0.0.1",
			"lab-temporal", "127.0.0.1",
			"lab-s3", "127.0.0.1",
			"7233", ports["temporal"],
			"8333", ports["s3"],
			"19333", FreePort(t), // These two are the ports of SeaweedFS's master.
			"9333", FreePort(t),
			":9090", "127.0.0.1:"+ports["worker-cpu"],
			":8080", "127.0.0.1:"+ports["dashboard"],
			"/data", t.TempDir(),
			"/scratch", ".",
		),
	}
}

func (r loopbackRelease) container(name string) container { return r.containers["lab-"+name] }

func (r loopbackRelease) moved(command []string) []string {
	var moved []string
	for _, arg := range command {
		moved = append(moved, r.toLoopback.Replace(arg))
	}
	return moved
}

// command returns a container's command line. That of ldfpg lacks the program, which its image names.
func (r loopbackRelease) command(name string) []string {
	c := r.container(name)
	return r.moved(slices.Concat(c.Command, c.Args))
}

func (r loopbackRelease) env(name string) []string {
	// A variable that comes from a secret is rendered without a value.
	secrets := map[string]string{
		"AWS_ACCESS_KEY_ID":     AccessKey,
		"AWS_SECRET_ACCESS_KEY": SecretKey,
		"LDFPG_TOKEN":           "token",
	}
	var env []string
	for _, variable := range r.container(name).Env {
		value := r.toLoopback.Replace(variable.Value) + secrets[variable.Name]
		env = append(env, variable.Name+"="+value)
	}
	return env
}

func (r loopbackRelease) startTemporal() {
	command := r.command("temporal")
	command[0] = ServiceProgram(r.t, command[0])
	port := r.ports["temporal"]
	StartService(r.t, port, TemporalReady(r.t, port), r.env("temporal"), command...)
}

func (r loopbackRelease) startS3() {
	port := r.ports["s3"]
	startupProbe := r.moved(r.container("s3").Startup.Exec.Command)
	ready := func() bool {
		if !Answers("http://127.0.0.1:" + port + "/healthz") {
			return false
		}
		probe := exec.Command(startupProbe[0], startupProbe[1:]...)
		probe.Env = []string{SearchFirst(Env(r.t, "LDFPG_SERVICES")), "HOME=" + r.t.TempDir()}
		return probe.Run() == nil
	}
	command := r.command("s3")
	command[0] = ServiceProgram(r.t, command[0])
	// The free ports come straight after "weed server", so that the chart's own flags override them.
	command = slices.Insert(command, 2, SeaweedPorts(r.t)...)
	StartService(r.t, port, ready, r.env("s3"), command...)
}

func (r loopbackRelease) startProgram(name string) {
	pod := NewDesk(r.t)
	pod.Env = r.env(name)
	p := pod.Start(r.command(name)...)
	probe := "http://127.0.0.1:" + r.ports[name] + r.container(name).Liveness.Get.Path
	p.Until(name+" answers its probe", func() bool { return Answers(probe) })
}
