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
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAFailureStopsOnlyWhatDependsOnIt(t *testing.T) {
	d := newDesk(t)
	d.env = []string{"LDFPG_HOME=" + d.path("odd ?#% home")}
	d.write("spec.yaml", `steps:
  flaky: {uses: probe, with: {value: 1, fail: 1, tally: flaky.log}}
  sum: {uses: probe, needs: {a: flaky, b: flaky}, with: {value: 10}}
  broken: {uses: probe, with: {fail: 2, tally: broken.log}, retries: 1}
  after: {uses: probe, needs: {a: broken}}
  buggy: {uses: probe, with: {panic: true, tally: buggy.log}}
  slow: {uses: probe, with: {gate: never}, timeout: 1s, retries: 0}
`)
	p := d.run(1, "run", "spec.yaml", "--json")
	Mentions(t, p.stderr.String(), "broken failed: a passing fault", "a bug in a plugin", "slow failed: it ran past its timeout of 1s")
	trial := p.trials()[0]
	Equal(t, "states", trial.states(), map[string]string{"flaky": "done", "sum": "done", "broken": "failed", "after": "skipped", "buggy": "failed", "slow": "failed"})
	Equal(t, "metric", trial.Metrics["sum.sum"], 12)
	Equal(t, "attempts", []int{lines(d.path("flaky.log")), lines(d.path("broken.log")), lines(d.path("buggy.log"))}, []int{2, 2, 1})

	d.write("never", "")
	trial = d.run(0, "run", "spec.yaml", "--json", "--set", "buggy.panic=false", "--set", "buggy.value=3").trials()[0]
	Equal(t, "states of the rerun", []string{trial.states()["sum"], trial.states()["after"]}, []string{"cached", "done"})
}

func TestAFileThatChangesAfterPlanningFailsItsStage(t *testing.T) {
	d := newDesk(t)
	d.write("input.txt", "before")
	p := d.start("run", d.write("spec.yaml", "steps: {a: {uses: probe, with: {reads: input.txt, gate: go}}}"))
	p.untilItSays("started")
	d.write("input.txt", "after")
	d.write("go", "")
	Mentions(t, p.wait(2).stderr.String(), "input.txt changed")
	Equal(t, "artifacts", d.glob(".ldfpg/store/artifacts/*/manifest.json"), nil)
}

func TestOnlyAnInputThatResultsWouldReplaceIsRefused(t *testing.T) {
	d := newDesk(t)
	d.write("results.csv", "mine")
	d.write("pipeline.yaml", "mine")
	run := []string{"run", d.write("spec.yaml", "steps: {a: {uses: probe}}"), "--out", ".", "--set"}
	Mentions(t, d.run(2, with(run, "a.reads=pipeline.yaml", "--force")...).stderr.String(), "pipeline.yaml is an input")
	d.run(0, with(run, "a.reads=results.csv", "--force")...)
	Equal(t, "the input", string(Read(t, d.path("results.csv"))), "mine")
}

func TestADamagedArtifactIsComputedAgain(t *testing.T) {
	d := newDesk(t)
	run := []string{"run", d.write("spec.yaml", "steps: {a: {uses: probe, with: {value: 4}}}\noutputs: {m.json: a/metrics.json}"), "--json", "--out", "out"}
	stored := filepath.Join(d.run(0, run...).trials()[0].folder("a"), "metrics.json")
	good := string(Read(t, stored))
	OK(t, os.Remove(stored))
	again := d.run(0, run...)
	Mentions(t, again.stderr.String(), "missing or damaged")

	stored = filepath.Join(again.trials()[0].folder("a"), "metrics.json")
	OK(t, os.Remove(stored))
	Write(t, stored, "", strings.Replace(good, "4", "5", 1))
	again = d.run(0, run...)
	Mentions(t, again.stderr.String(), "metrics.json", "computing it again")
	Equal(t, "output", string(Read(t, d.path("out/m.json"))), good)

	stored = filepath.Join(again.trials()[0].folder("a"), "metrics.json")
	OK(t, os.Remove(stored))
	Write(t, stored, "", strings.Replace(good, "4", "5", 1))
	Mentions(t, d.run(1, "artifacts", "verify").stdout.String(), "metrics.json", "1 damaged")
	Mentions(t, d.run(1, "artifacts", "verify", "spec:a").stdout.String(), "1 damaged")
	later := d.run(0, "run", d.write("more.yaml", "extends: spec.yaml\nsteps: {b: {uses: probe, needs: {x: a}}}"), "--json")
	Mentions(t, later.stderr.String(), "computing it again")
	Equal(t, "what the next stage got", later.trials()[0].Metrics["b.sum"], 4)
	d.run(0, "artifacts", "verify")
}

// gated starts a run of two stages, the first of which waits for a file of that name.
func (d *desk) gated(name string) *process {
	spec := d.write(name+".yaml", fmt.Sprintf("steps: {a: {uses: probe, with: {gate: %[1]s, tally: %[1]s.log}}, b: {uses: probe, needs: {x: a}}}", name))
	return d.start("run", spec)
}

func TestAnotherCommandTakesOverWhenTheHostEnds(t *testing.T) {
	for name, end := range map[string]func(host *process){
		"killed":   (*process).kill,
		"finished": func(host *process) { host.write("first", ""); host.wait(0) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			host := d.gated("first")
			host.untilItSays("started")
			guest := d.gated("second")
			guest.untilItSays("started")
			Equal(t, "ports of the guest", listening(guest), nil)
			end(host)
			d.write("second", "")
			guest.wait(0)
			Equal(t, "attempts", lines(d.path("second.log")), 1)
		})
	}
}

func TestTheSameCommandTwiceComputesOnce(t *testing.T) {
	d := newDesk(t)
	first := d.gated("go")
	first.untilItSays("started")
	second := d.gated("go")
	second.untilItSays("waiting")
	d.write("go", "")
	first.wait(0)
	second.wait(0)
	Equal(t, "attempts", lines(d.path("go.log")), 1)
}

func TestAnotherMachineIsRefused(t *testing.T) {
	d := newDesk(t)
	d.write(".ldfpg/server/host.json", `{"machine":"node17","addresses":null}`)
	d.write("go", "")
	Mentions(t, d.gated("go").wait(2).stderr.String(), "node17", "LDFPG_HOME", "LDFPG_STORE")
	OK(t, os.Chtimes(d.path(".ldfpg/server/host.json"), time.Time{}, time.Now().Add(-time.Minute)))
	d.gated("go").wait(0)
}

// listening returns the addresses, in the kernel's hexadecimal, on which a process accepts connections.
func listening(p *process) (addresses []string) {
	folder := fmt.Sprintf("/proc/%d", p.cmd.Process.Pid)
	if !exists(folder) {
		p.Skip("needs Linux")
	}
	var open []string
	for _, descriptor := range Must(filepath.Glob(folder + "/fd/*"))(p) {
		target, _ := os.Readlink(descriptor) // it may have closed
		open = append(open, target)
	}
	for _, table := range Must(filepath.Glob(folder + "/net/tcp*"))(p) {
		for line := range strings.Lines(string(Read(p, table))) {
			if f := strings.Fields(line); f[3] == "0A" && slices.Contains(open, "socket:["+f[9]+"]") {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

func TestTheServerAnswersOnlyToItsKeys(t *testing.T) {
	d := newDesk(t)
	p := d.gated("go")
	p.untilItSays("started")
	Equal(t, "the keys' folder", Must(os.Stat(d.path(".ldfpg/server")))(t).Mode().Perm(), fs.FileMode(0o700))
	var published struct{ Addresses map[string]string }
	OK(t, json.Unmarshal(Read(t, d.path(".ldfpg/server/host.json")), &published))
	ports := listening(p)
	Equal(t, "ports", len(ports), len(published.Addresses))

	stranger := newDesk(t)
	stranger.write("go", "")
	stranger.gated("go").wait(0)
	keys := func(d *desk) *tls.Config {
		config := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}
		if d != nil {
			path := d.path(".ldfpg/server/keys.pem")
			config.Certificates = []tls.Certificate{Must(tls.LoadX509KeyPair(path, path))(t)}
		}
		return config
	}
	for _, port := range ports {
		host, number, _ := strings.Cut(port, ":")
		Equal(t, "interface", host, "0100007F")
		answers := func(config *tls.Config) bool {
			connection := Must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", Must(strconv.ParseUint(number, 16, 16))(t))))(t)
			defer connection.Close()
			if config != nil {
				connection = tls.Client(connection, config)
			}
			OK(t, connection.SetDeadline(time.Now().Add(10*time.Second)))
			_, _ = io.WriteString(connection, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") // a refusal shows in the read
			_, err := io.ReadFull(connection, make([]byte, 9))
			return err == nil
		}
		Equal(t, "answers to plain text, no keys, another home's keys, its own",
			[]bool{answers(nil), answers(keys(nil)), answers(keys(stranger)), answers(keys(d))}, []bool{false, false, false, true})
	}
	p.signal(syscall.SIGTERM)
	p.wait(130)
}
