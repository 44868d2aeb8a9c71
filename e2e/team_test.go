package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// team is a lab's Temporal and bucket.
type team struct {
	testing.TB
	temporal, s3 *Service
	faults       *Faults
}

func newTeam(t testing.TB) *team { return teamAround(t, MinIO(t)) }

func teamAround(t testing.TB, s3 *Service) *team {
	return &team{t, Temporal(t), s3, NewFaults(t, s3)}
}

// bucketOnly returns the desk of someone who shares the bucket, and nothing else.
func (l *team) bucketOnly() *desk {
	d := newDesk(l)
	d.env = append(S3Environment(l.faults.Address), "LDFPG_STORE=s3://"+BucketName+"/team")
	return d
}

func (l *team) member() *desk {
	d := l.bucketOnly()
	d.env = append(d.env, "TEMPORAL_ADDRESS="+l.temporal.Address)
	return d
}

// history returns a run's workflow history as JSON.
func (l *team) history(id string) string {
	show := []string{"workflow", "show", "--address", l.temporal.Address, "--output", "json", "--workflow-id", id}
	return string(Must(exec.Command(ServiceProgram(l, "temporal"), show...).Output())(l))
}

func (d *desk) startWorker(flags ...string) *process {
	p := d.start(with([]string{"worker", "--device", "cpu", "--slots", "1"}, flags...)...)
	p.untilItSays("worker ready")
	return p
}

// logged returns a worker's log entries with a message.
func (p *process) logged(message string) (entries []map[string]any) {
	for line := range strings.Lines(p.stderr.String()) {
		var entry map[string]any
		if OK(p, json.Unmarshal([]byte(line), &entry)); entry["msg"] == message {
			entries = append(entries, entry)
		}
	}
	return entries
}

func get(t testing.TB, address string, header ...string) (int, string) {
	request := Must(http.NewRequest(http.MethodGet, address, nil))(t)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response := Must(http.DefaultClient.Do(request))(t)
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body))(t))
}

func TestInteropThreeWorkersShareAScan(t *testing.T) {
	lab := newTeam(t)
	ana := lab.member()
	topology, trajectory := Example(t)
	spec := fmt.Sprintf(`extends: tuned
steps: {frames: {with: {topology: %s, trajectories: %s}}, sample: {with: {samples: 32}}}
sweep: {grid: {encoder.latent: [4, 8], decoder.width: [16, 32], diffusion.width: [16, 32]}}`, topology, trajectory)
	run := []string{"run", "scan.yaml", "--json", "--set", "*.train_steps=30", "--out", "out"}
	ana.write("scan.yaml", spec)
	ana.run(0, with(run, "--detach")...)
	id := ana.status("scan").ID
	ana.until("status says that no worker is there", func() bool { return slices.Equal(ana.status("scan").Unserved, []string{"cpu"}) })
	Mentions(t, ana.run(0, "doctor").stdout.String(), "no worker is free on cpu", "honours conditional writes")

	OK(t, os.Rename(trajectory, trajectory+".hidden")) // workers get it through the store
	port := FreePort(t)
	workers := []*process{lab.member().startWorker("--listen", "127.0.0.1:"+port), lab.member().startWorker(), lab.member().startWorker()}
	trials := ana.run(0, "resume", "scan", "--json").trials()
	OK(t, os.Rename(trajectory+".hidden", trajectory))
	Equal(t, "ranked trials", trials[7].Rank, 8)
	started := map[any]int{}
	for _, w := range workers {
		Equal(t, "a worker took part", len(w.logged("stage started")) > 0, true)
		for _, entry := range w.logged("stage started") {
			started[entry["key"]]++
			Equal(t, fmt.Sprint(entry["stage"], ": starts"), started[entry["key"]], 1)
		}
	}
	Equal(t, "stages", len(started), 2+2*3+4+4+8*3)
	_, metrics := get(t, "http://127.0.0.1:"+port+"/metrics")
	Mentions(t, metrics, fmt.Sprintf(`ldfpg_stage_events_total{event="finished"} %d`, len(workers[0].logged("stage finished"))), "ldfpg_slots 1")
	Equal(t, "health", Answers("http://127.0.0.1:"+port+"/healthz") && Answers("http://127.0.0.1:"+port+"/readyz"), true)

	ben := lab.bucketOnly()
	ben.write("scan.yaml", spec)
	Mentions(t, ben.run(0, run...).stderr.String(), "nothing to compute")
	Equal(t, "the best ensemble", Read(t, ben.path("out/ensemble.xtc")), Read(t, ana.path("out/ensemble.xtc")))

	ana.run(0, "artifacts", "name", "scan:sample", "best-model")
	Mentions(t, ben.run(0, "artifacts", "show", "best-model").stdout.String(), "state-denoiser", "run01.xtc sha256:")
	ben.run(0, "artifacts", "copy", "best-model", "--to", "laptop")
	away := &desk{TB: t, dir: ben.dir, env: []string{"LDFPG_STORE=laptop"}}
	away.run(0, "sample", "best-model", "-n", "32", "--out", "again.xtc")
	away.run(0, "artifacts", "get", "best-model", "--out", "got")
	Equal(t, "the copy's ensemble", Read(t, ben.path("again.xtc")), Read(t, ben.path("got/ensemble.xtc")))

	count := func() int { return strings.Count(ana.run(0, "artifacts", "ls").stdout.String(), "\n") - 1 }
	Mentions(t, ana.run(0, "artifacts", "gc", "--days", "0").stdout.String(), "Nothing was deleted")
	Equal(t, "artifacts after gc's plan", count(), 40)
	ana.run(0, "artifacts", "gc", "--days", "0", "--yes")
	Equal(t, "the named artifact and its lineage", count(), 8)
	ana.run(0, "artifacts", "verify")

	everything := lab.history(id) + workers[0].stderr.String() + ana.run(0, "logs", "scan").stdout.String() + ana.run(0, "artifacts", "ls", "--json").stdout.String()
	for _, payload := range regexp.MustCompile(`"data": "([^"]*)"`).FindAllStringSubmatch(everything, -1) {
		everything += string(Must(base64.StdEncoding.DecodeString(payload[1]))(t))
	}
	Equal(t, "the history's payloads were read", strings.Contains(everything, `"ticket"`), true)
	Equal(t, "a credential was written down", strings.Contains(everything, SecretKey) || strings.Contains(everything, AccessKey), false)
}

func TestInteropTwoPeopleComputeAStageOnceAndCancelApart(t *testing.T) {
	lab := newTeam(t)
	ana, ben, machine := lab.member(), lab.member(), lab.member()
	worker := machine.startWorker("--slots", "3")
	spec := func(gate string) string {
		return fmt.Sprintf("steps: {a: {uses: probe, with: {gate: %[1]s, tally: %[1]s.log}}}", gate)
	}
	for _, gate := range []string{"both", "cancel"} {
		first := ana.start("run", ana.write(gate+"-ana.yaml", spec(gate)))
		first.until("it has begun", func() bool { return lines(machine.path(gate+".log")) == 1 })
		second := ben.start("run", ben.write(gate+"-ben.yaml", spec(gate)))
		second.until("the second waits", func() bool {
			return slices.ContainsFunc(worker.logged("stage waiting"), func(e map[string]any) bool { return strings.HasPrefix(e["run"].(string), gate) })
		})
		if gate == "cancel" {
			ana.run(0, "cancel", "cancel-ana")
			first.wait(130)
			second.until("the second takes over", func() bool { return lines(machine.path("cancel.log")) == 2 })
		}
		machine.write(gate, "")
		second.wait(0)
	}
	Equal(t, "tries", lines(machine.path("both.log")), 1)

	command := ana.write("exec.yaml", "steps: {a: {uses: exec, with: {command: [touch, "+machine.path("ran")+"]}}}")
	handedBack := ana.start("run", command)
	handedBack.untilItSays("--allow-exec")
	ana.untilRunsSays("stalled", "--allow-exec")
	Equal(t, "the command ran", exists(machine.path("ran")), false)

	// Pre-emptions are no tries.
	p := ana.start("run", ana.write("preempted.yaml", "steps: {a: {uses: probe, retries: 0, with: {gate: last, tally: last.log}}}"))
	for tries := 1; tries <= 3; tries++ {
		p.until("a try", func() bool { return lines(machine.path("last.log")) == tries })
		worker.signal(syscall.SIGTERM)
		select {
		case <-worker.done:
		case <-time.After(10 * time.Second):
			t.Fatal("the worker did not stop")
		}
		worker = machine.startWorker("--allow-exec")
	}
	machine.write("last", "")
	p.wait(0)
	handedBack.wait(0)
	Equal(t, "the command ran once it was allowed", exists(machine.path("ran")), true)
}

func TestInteropTemporalBehindTLSAndAnAPIKey(t *testing.T) {
	const key = "an-api-key-0123456789"
	d, plain := newDesk(t), new(http.Protocols)
	plain.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: Temporal(t).Address})
	// With no flush interval, a gRPC error stays the single frame that it must be.
	proxy.Transport, proxy.ErrorHandler = &http.Transport{Protocols: plain}, func(http.ResponseWriter, *http.Request, error) {}
	gate := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	gate.EnableHTTP2, gate.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	gate.StartTLS()
	t.Cleanup(gate.Close)
	d.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gate.Certificate().Raw})))
	d.run(0, "doctor") // the embedded server's keys serve as a client certificate
	d.env = []string{"TEMPORAL_ADDRESS=" + gate.Listener.Addr().String(), "TEMPORAL_TLS_SERVER_CA_CERT_PATH=ca.pem", "TEMPORAL_API_KEY=wrong"}
	certificate := []string{"--temporal-tls-cert", ".ldfpg/server/keys.pem", "--temporal-tls-key", ".ldfpg/server/keys.pem"}
	Mentions(t, d.run(1, with(certificate, "doctor")...).stdout.String(), "FAULT", "TEMPORAL_API_KEY")

	d.env = append(d.env, "TEMPORAL_API_KEY="+key)
	worker := d.startWorker(certificate...)
	d.run(0, with(certificate, "run", d.write("spec.yaml", "steps: {a: {uses: probe}}"))...)
	Equal(t, "stages, and the key in the log", []any{len(worker.logged("stage finished")), strings.Contains(worker.stderr.String(), key)}, []any{1, false})
	_, workflows := d.serve(with(certificate, "--temporal-ui")...).get(workflowsAPI)
	Mentions(t, workflows, d.status("spec").ID)
}
